"""`predict --format`, with trained models."""

import csv
import json

import numpy as np
import pytest
from helpers import build, encode, exif, photo, write
from round_trip import round_trip
from typer.testing import CliRunner

from structdamage import UserError, evaluate, predict
from structdamage.builders.synthetic import cracked
from structdamage.cli import app
from structdamage.dataset.reader import Dataset
from structdamage.train.selection import select
from structdamage.train.task import task_named


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    files = {}
    for number in range(8):
        pixels, _ = cracked(800 + number)
        if number % 3:
            files[f"pier {number % 2}/{number // 2}.png"] = pixels
        else:
            files[f"{number}.JPG"] = encode(np.rot90(pixels), "JPEG", quality=95, exif=exif(6))
    return write(tmp_path_factory.mktemp("photos"), files)


def edited_and_built(model, photos, folder, format):
    plain = predict(model, photos, out=folder / "plain", threshold=0)
    assert sum(line["crack_px"] > 0 for line in plain.photos) > 4
    predict(model, photos, out=folder / "out", format=format, threshold=0)
    return round_trip(photos, prelabels=folder / "out", plain=folder / "plain", folder=folder)


@pytest.mark.parametrize("format", ["cvat", "label-studio"])
def test_edits_come_back_under_the_original_names(segmenter, photos, tmp_path, format):
    assert edited_and_built(segmenter, photos, tmp_path, format) == {"right": 8}


@pytest.mark.parametrize("format", ["cvat", "label-studio"])
def test_edits_to_real_photos_come_back(segmenter, shared, tmp_path, format):
    paths = sorted((shared / "raw/crackforest/image").glob("*.jpg"))[:40:5]
    photos = write(tmp_path / "photos", {path.name: path.read_bytes() for path in paths})
    assert edited_and_built(segmenter, photos, tmp_path, format) == {"right": 8}


def test_no_model_is_scored_against_a_models_labels(segmenter, photos, tmp_path):
    predict(segmenter, photos, out=tmp_path / "raw/guessed", format="coco")
    files = {}
    for number in range(10):
        pixels, mask = cracked(820 + number)
        files |= {f"drawn/images/{number}.png": pixels, f"drawn/masks/{number}.png": mask * 255}
    data = build(tmp_path, files, workers=1).out
    results = evaluate(segmenter, data, split="all", keep_seen=True, out=tmp_path / "scores")
    assert set(results.pictures.source) == {"drawn"}
    assert results["left_out"] == {"labelled by a model, and not confirmed": 8}

    selection = select(Dataset(data), task_named("segment").targets[0], hold_out=["guessed"])
    assert selection.test == []
    assert selection.dropped == {"guessed: labelled by a model, and not confirmed": 8}


def test_a_classifiers_tags_are_its_plain_predictions(classifier, photos, tmp_path):
    plain = predict(classifier, photos, out=tmp_path / "plain").photos
    plain.sort(key=lambda line: line["probability"])
    result = predict(classifier, photos, out=tmp_path / "out", format="label-studio")
    assert [line["file"] for line in result.photos] == [line["file"] for line in plain]
    for task, line in zip(json.loads((tmp_path / "out/tasks.json").read_bytes()), plain):
        (prediction,) = task["predictions"]
        assert prediction["result"][0]["value"] == {"choices": [line["label"]]}
        assert prediction["score"] == pytest.approx(line["probability"], abs=1e-4)


def test_the_command_names_what_it_could_not_read_and_the_next_step(segmenter, tmp_path):
    cut_short = photo(2)[:-400]
    write(tmp_path / "in", {"a.jpg": photo(1), "cut.jpg": cut_short, "text.jpg": "x"})
    arguments = [
        "predict",
        segmenter,
        tmp_path / "in",
        "--out",
        tmp_path / "out",
        "--format",
        "yolo",
    ]
    done = CliRunner().invoke(app, list(map(str, arguments)))
    assert done.exit_code == 0, done.stderr
    assert "cut.jpg" in done.stderr
    assert "text.jpg" in done.stderr
    assert "data.yaml" in done.stdout
    with (tmp_path / "out/model_labelled.csv").open() as file:
        assert [line["file"] for line in csv.DictReader(file)] == ["images/a.jpg"]


@pytest.mark.parametrize(
    ("files", "options", "message"),
    [
        ({"a.jpg": photo(1)}, {"format": "labelstudio"}, "label-studio"),
        ({"a.jpg": photo(1)}, {"format": "coco", "mm_per_px": 0.2}, "hold no sizes"),
        ({"a.jpg": photo(1), "A.png": photo(2)}, {"format": "cvat"}, "would both give labels"),
        ({"a.jpg": "x"}, {"format": "cvat"}, "no known image format"),
    ],
)
def test_a_refusal_leaves_nothing_behind(classifier, tmp_path, files, options, message):
    with pytest.raises(UserError, match=message):
        predict(classifier, write(tmp_path / "in", files), out=tmp_path / "out", **options)
    assert [path.name for path in tmp_path.iterdir()] == ["in"]
