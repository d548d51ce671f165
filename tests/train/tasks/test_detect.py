"""What a detector learns, writes and publishes."""

import csv
import json

import cv2
import numpy as np
import pytest
import torch
from helpers import TINY_DETECTOR, build, cli, encode, exif, outside, photo, voc, within, write
from PIL import Image
from torchvision.ops import box_convert, box_iou

from structdamage import UserError, evaluate, predict, train_detector
from structdamage.builders.synthetic import cracked, surface
from structdamage.models.checkpoint import Checkpoint
from structdamage.train.task import task_named


def iou(first_xywh, second_xywh):
    boxes = box_convert(torch.tensor([first_xywh, second_xywh]).float(), "xywh", "xyxy")
    return float(box_iou(boxes[:1], boxes[1:]))


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """A large crack that is stored on its side, and a sound surface."""
    pixels = cv2.resize(cracked(900)[0], None, fx=4, fy=4)
    files = {"a/cracked.jpg": encode(np.rot90(pixels), "JPEG", quality=95, exif=exif(6))}
    return write(tmp_path_factory.mktemp("photos"), files | {"sound.png": surface(901)})


def test_it_learned_and_its_card_says_how_well(detector):
    info = Checkpoint(detector).info
    assert info.classes == ["crack"]
    assert info.results["metrics"]["ap50"] > 0.6
    assert 0 < info.least_confidence < 1
    card = (detector / "README.md").read_text()
    assert "pipeline_tag: object-detection" in card
    assert "| ap50 |" in card
    assert "False alarms are not known" in card
    assert info.terms.commercial_use is False  # by synthetic-yolo


def test_predict_writes_upright_boxes_in_the_photos_own_pixels(detector, photos, tmp_path):
    result = predict(detector, photos, out=tmp_path / "out")
    assert [line["boxes"] > 0 for line in result.photos] == [True, False]
    with (tmp_path / "out/boxes.csv").open() as file:
        best = next(csv.DictReader(file))
    found = [float(best[name]) for name in ("x", "y", "width", "height")]
    assert iou(found, [4 * value for value in cv2.boundingRect(cracked(900)[1])]) > 0.4
    width, height = Image.open(tmp_path / "out/overlays/a/cracked.jpg").size
    assert width / height == 1.5


def test_the_threshold_decides_how_many_boxes_there_are(detector, classifier, photos, tmp_path):
    counts = [
        len(predict(detector, photos, out=tmp_path / str(least), threshold=least).boxes)
        for least in (0.01, None, 1)
    ]
    assert counts[0] > counts[1] > counts[2] == 0
    with pytest.raises(UserError, match="from 0 to 1"):
        predict(detector, photos, out=tmp_path / "out", threshold=50)
    with pytest.raises(UserError, match="Leave out --threshold"):
        predict(classifier, photos, out=tmp_path / "out", threshold=0.5)


@pytest.mark.parametrize("format", ["coco", "yolo", "label-studio", "cvat"])
def test_its_prelabels_build_into_the_same_boxes(detector, photos, tmp_path, format):
    plain = predict(detector, photos, out=tmp_path / "plain").boxes
    predict(detector, photos, out=tmp_path / "raw/mine", format=format)
    rows = [row for row in build(tmp_path, workers=1).rows.values() if row.boxes]
    assert [row.labelled_by for row in rows] == ["model"]
    assert len(rows[0].boxes) == len(plain)
    for (label, xywh), line in zip(rows[0].boxes, plain):
        assert label == "crack"
        assert xywh == pytest.approx([line[key] for key in ("x", "y", "width", "height")], abs=1)


def test_evaluate_repeats_the_runs_scores_and_ranks_the_pictures(detector, demo, tmp_path):
    results = evaluate(detector, demo, out=tmp_path)
    assert results["metrics"] == Checkpoint(detector).info.results["metrics"]
    assert results.pictures.true_boxes.sum() == results["per_class"]["crack"]["boxes"]
    assert results.pictures.score.is_monotonic_increasing


def test_it_is_fine_tuned_for_other_classes(detector, demo, tmp_path):
    options = TINY_DETECTOR | {"model": detector, "max_steps": 1, "classes": []}
    info = train_detector(demo, out=tmp_path, **options)
    assert info.classes == ["crack", "longitudinal_crack", "transverse_crack"]


def test_what_it_cannot_learn_is_refused(demo, tmp_path):
    files = {"1.jpg": photo(1), "1.xml": voc("gremlin")}
    unmapped = build(tmp_path, within("mine", files)).out
    for data, options, message in [
        (unmapped, {"classes": []}, r"Map their labels under \[labels\]"),
        (demo, {"classes": ["pothole"]}, "No training row is left for pothole"),
        (demo, {"image_size": 100}, "multiple of 32"),
        (demo, {"model": "test_vit"}, "Choose a convolutional --model"),
        (demo, {"model": "boxnet"}, "There is no model 'boxnet'"),
    ]:
        with pytest.raises(UserError, match=message):
            train_detector(data, out=tmp_path / "out", **TINY_DETECTOR | options)


def stock_model(folder, kind):
    """A tiny detector of transformers with random weights: with a softmax, or with sigmoids."""
    import transformers as T

    sizes = {"embedding_size": 8, "hidden_sizes": [8] * 4, "depths": [1] * 4}
    layers = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 6}
    layers |= {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32}
    if kind == "detr":
        backbone = T.ResNetConfig(**sizes, out_features=["stage4"])
        model = T.DetrForObjectDetection(T.DetrConfig(backbone_config=backbone, **layers))
        processor = T.DetrImageProcessor()
    else:
        backbone = T.RTDetrResNetConfig(**sizes, out_indices=[2, 3, 4])
        channels = {"encoder_in_channels": [8] * 3, "decoder_in_channels": [32] * 3}
        config = T.RTDetrConfig(
            backbone_config=backbone, encoder_hidden_dim=32, **channels, **layers
        )
        model = T.RTDetrForObjectDetection(config)
        processor = T.RTDetrImageProcessor()
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return write(folder, {"README.md": "---\nlicense: apache-2.0\n---\n"})


@pytest.mark.parametrize("kind", ["detr", "rt-detr"])
def test_a_stock_detector_is_not_taught_that_an_unsought_class_is_absent(tmp_path, kind):
    task = task_named("detect")
    preset = task.preset(str(stock_model(tmp_path, kind)))
    module = task.create(preset, class_count=2, image_size=64, pretrained=True).train()
    truth = {
        "boxes": torch.tensor([[[0.2, 0.2, 0.6, 0.6]]] * 2),
        "classes": torch.tensor([[0], [-1]]),
        "known": torch.tensor([[True, False]] * 2),
    }
    module(torch.randn(2, 3, 64, 64), truth=truth).backward()
    heads = [each for each in module.modules() if each._forward_hooks and hasattr(each, "bias")]
    gradient = sum(head.bias.grad for head in heads if head.bias.grad is not None)
    assert gradient[0] != 0
    if kind == "detr":  # it counts as "no object", and is pushed the same way
        assert gradient[1] * gradient[2] > 0
    else:
        assert gradient[1] == 0


def test_a_pushed_stock_detector_runs_in_a_pipeline_without_our_package(demo, hub, tmp_path):
    base = stock_model(tmp_path / "base", "detr")
    options = TINY_DETECTOR | {"model": base, "pretrained": True, "max_steps": 2}
    info = train_detector(demo, out=tmp_path / "model", **options)
    assert info.architecture == "transformers:base"
    assert info.credits[-1].terms.license == "Apache-2.0"
    assert cli("push", tmp_path / "model", "org/boxes", env=hub.env).returncode == 0
    assert not any(
        bytes(tmp_path) in data for data in hub.repos["model", "org/boxes"].files.values()
    )
    again = ["--model", "org/boxes", "--out", tmp_path / "tuned", "--max-steps", 1, "--json"]
    tuned = json.loads(cli("train", "detect", demo, *again, env=hub.env).stdout)
    assert (tuned["base_model"], len(tuned["classes"])) == ("org/boxes", 3)
    assert "base" in [credit["name"] for credit in tuned["credits"]]  # so its terms are kept
    write(tmp_path, {"a.png": cracked(5)[0]})
    theirs = outside(
        "import transformers\n"
        "print(json.dumps(transformers.pipeline('object-detection', 'org/boxes')('a.png', threshold=0)))",
        tmp_path,
        hub.env,
    )
    ours = predict(tmp_path / "model", tmp_path / "a.png", out=tmp_path / "out", threshold=0)
    assert {each["label"] for each in theirs} == {"crack"}
    best = max(theirs, key=lambda each: each["score"])
    assert ours.boxes[0]["confidence"] == pytest.approx(best["score"], abs=0.02)
    assert json.loads((tmp_path / "model/config.json").read_bytes())["id2label"] == {"0": "crack"}
