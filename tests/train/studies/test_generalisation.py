"""Each source held out in turn."""

import pytest
from helpers import TINY_CLASSIFIER, build, tiles, within

from structdamage import UserError, study
from structdamage.models.checkpoint import Checkpoint

RECIPE = {"models": ["test_resnet"], "pretrained": False, "image_size": 32, "batch_size": 8}


def test_the_rest_stands_beside_the_largest_source(tmp_path):
    files = within("large", tiles(range(30)))
    files |= within("middle", tiles(range(40, 60))) | within("small", tiles(range(70, 80)))
    data = build(tmp_path, files | within("cracked", tiles([91, 93]))).out
    out = tmp_path / "out"
    options = {"tasks": ["classify"], "hold_out": ["middle", "small", "cracked"]}
    (table,) = study("generalisation", data, out=out, epochs=1, **options, **RECIPE).values()
    assert [(line["held out"], line["trained on"], line["test rows"]) for line in table] == [
        ("middle", "all the rest", 20),
        ("middle", "large", 20),
        ("small", "all the rest", 10),
        ("small", "large", 10),
    ]
    rest, largest = (
        Checkpoint(out / "classify/without-small" / arm).info for arm in ("rest", "largest")
    )
    assert set(rest.class_rows) == {"large", "middle", "cracked"}
    assert set(largest.class_rows) == {"large"}
    assert rest.planned_steps == largest.planned_steps
    assert table[2]["balanced_accuracy"] == rest.results["metrics"]["macro_recall"]
    assert "| small | large | 24 | 10 |" in (out / "results.md").read_text()


def test_a_detector_is_tested_on_the_classes_that_both_sides_have(demo, tmp_path):
    options = {"tasks": ["detect"], "validation_only": True, "max_steps": 1}
    (table,) = study("generalisation", demo, out=tmp_path, **options, **RECIPE).values()
    assert {line["held out"] for line in table} == {
        "synthetic-coco",
        "synthetic-voc",
        "synthetic-yolo",
    }
    assert {line["test rows"] for line in table} == {2}
    assert Checkpoint(tmp_path / "detect/without-synthetic-voc/rest").info.classes == ["crack"]


def test_what_cannot_be_studied_is_refused(demo, tmp_path):
    with pytest.raises(UserError, match="Name that one with --task"):
        study("generalisation", demo, out=tmp_path, models=[TINY_CLASSIFIER["model"]])
    with pytest.raises(UserError, match="No source can be held out"):
        study("generalisation", demo, out=tmp_path, tasks=["classify"], **RECIPE)
    with pytest.raises(UserError, match="only for generalisation"):
        study("structdamage", demo, out=tmp_path, hold_out=["synthetic-voc"])
