"""`evaluate` scores each picture, and shows the worst."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import Built, build_own, cli, within, write
from pushing import everything_in

from structdamage import UserError, evaluate
from structdamage.builders.synthetic import cracked
from structdamage.imaging.encode import decode_png
from structdamage.inference.answers import NamedPicture
from structdamage.models.checkpoint import Checkpoint
from structdamage.train.task import task_named


def answers_on(model, rows):
    checkpoint = Checkpoint(model)
    task = task_named(checkpoint.info.task)
    return list(
        task.answer(task.predictor(checkpoint), [NamedPicture(row.id, row.pixels) for row in rows])
    )


def page_text(results):
    return (Path(results["page"]).parent / "page-files/contents.js").read_text("utf-8")


@pytest.fixture(scope="module")
def spoiled(tmp_path_factory):
    """Six cracks, of which one has another's mask and one an empty mask."""
    drawn = {number: cracked(700 + number) for number in range(6)}
    masks = {number: mask * 255 for number, (_, mask) in drawn.items()}
    masks[2] = np.roll(masks[2], 90, axis=1)
    masks[4] = np.zeros_like(masks[4])
    files = within("images", {f"{number}.png": pixels for number, (pixels, _) in drawn.items()})
    files |= within("masks", {f"{number}.png": mask for number, mask in masks.items()})
    return build_own(tmp_path_factory.mktemp("spoiled"), files, settings='split = "test"').out


def test_a_segmenters_worst_pictures_are_those_with_wrong_masks(segmenter, spoiled, tmp_path):
    results = evaluate(segmenter, spoiled, out=tmp_path, worst=2)
    pictures = results.pictures
    # Both score 0, and the first has twice the wrong pixels.
    assert list(pictures.id[:2]) == ["mine/images/2.png", "mine/images/4.png"]
    assert pictures.score[2:].min() > 0.5
    assert pictures.true_px.sum() == results["per_class"]["crack"]["pixels"]
    assert [row_id in page_text(results) for row_id in pictures.id] == [True] * 2 + [False] * 4
    assert "false alarm" in page_text(results)


def test_the_score_is_the_iou_of_the_models_answer(segmenter, spoiled, tmp_path):
    scores = evaluate(segmenter, spoiled, out=tmp_path).pictures.set_index("id").score
    rows = Built(spoiled).rows
    answers = answers_on(segmenter, rows.values())
    assert len(answers) == 6
    for answer in answers:
        truth = decode_png(rows[answer.name].mask["bytes"])
        iou = (answer.mask & truth).sum() / (answer.mask | truth).sum()
        assert scores[answer.name] == pytest.approx(iou)
        assert answer.foreground[answer.mask > 0].min() > Checkpoint(segmenter).info.threshold


def test_a_classifiers_lines_add_up_to_its_accuracy(classifier, demo, tmp_path):
    results = evaluate(classifier, demo, split="all", keep_seen=True, out=tmp_path, worst=3)
    pictures = results.pictures
    assert len(pictures) == results["images"]
    assert pictures.score.is_monotonic_increasing
    accuracy = (pictures.label == pictures.predicted).mean()
    assert accuracy == pytest.approx(results["metrics"]["accuracy"])

    worst = pictures.iloc[0]
    (answer,) = answers_on(classifier, [Built(demo).rows[worst.id]])
    assert answer.probabilities[worst.label] == pytest.approx(worst.score, abs=1e-4)


def test_the_file_is_the_frame_and_the_results_stay_plain_data(classifier, demo, tmp_path):
    results = evaluate(classifier, demo, out=tmp_path)
    with open(results["scores"], encoding="utf-8") as file:
        lines = list(csv.DictReader(file))
    assert list(lines[0]) == list(results.pictures.columns)
    assert [line["id"] for line in lines] == list(results.pictures.id)
    assert json.loads(json.dumps(results)) == results


def test_somebody_elses_page_is_not_replaced(classifier, demo, tmp_path):
    write(tmp_path, {"index.html": "mine"})
    with pytest.raises(UserError, match="no page of ours"):
        evaluate(classifier, demo, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["index.html"]


@pytest.mark.parametrize("out", ["evaluation", "."])
def test_a_push_sends_no_name_and_no_picture_of_the_page(segmenter, spoiled, hub, tmp_path, out):
    model = shutil.copytree(segmenter, tmp_path / "model")
    own_files = {path.name for path in model.iterdir()}
    assert "mine/images/2.png" in page_text(evaluate(model, spoiled, out=model / out))
    done = cli("push", model, "org/m", env=hub.env)
    assert done.returncode == 0, done.stderr
    files = hub.repos["model", "org/m"].files
    assert files.keys() - {".gitattributes"} <= own_files
    assert b"mine/" not in everything_in(files)


def test_a_run_stores_no_line_of_its_own_test(segmenter):
    assert "pictures" not in Checkpoint(segmenter).info.results
