"""Which rows a model learns from."""

from collections import Counter

import pytest
from helpers import TINY_SEGMENTER, box_mask, build, photo

from structdamage import evaluate, train_segmenter
from structdamage.dataset.reader import Dataset
from structdamage.train.selection import select
from structdamage.train.task import task_named

MASKS = task_named("segment").target_named("mask")


def test_use_and_hold_out_choose_the_rows(demo):
    surface_target = task_named("classify").target_named("surface")
    selection = select(Dataset(demo), surface_target, use="commercial", hold_out=["synthetic-voc"])
    assert {e.source for e in selection.train} == {
        "synthetic-coco",
        "synthetic-masks",
        "synthetic-tiles",
    }
    assert Counter(e.source for e in selection.test) == {"synthetic-voc": 19}
    assert selection.dropped["synthetic-yolo: CC-BY-NC-4.0 forbids --use commercial"] == 20


@pytest.fixture(scope="module")
def repackaged(tmp_path_factory):
    """DeepCrack, a source that declares that it holds crops of it, and a third."""
    files = {}
    for n in range(10):
        files[f"deepcrack/train_img/{n}.jpg"] = photo(n)
        files[f"deepcrack/train_lab/{n}.png"] = box_mask()
        files[f"crackvision12k/train/IMG/{n}.png"] = photo(20 + n, "PNG")
        files[f"crackvision12k/train/GT/{n}.png"] = box_mask()
        files[f"mine/{n}.jpg"] = photo(40 + n)
        files[f"mine/{n}_mask.png"] = box_mask()
    return Dataset(build(tmp_path_factory.mktemp("repackaged"), files).out)


def sources(*parts):
    return {example.source for examples in parts for example in examples}


def test_a_source_that_repackages_another_is_neither_trained_nor_tested_on_beside_it(repackaged):
    selection = select(repackaged, MASKS)
    assert sources(selection.train, selection.validation) == {"deepcrack", "mine"}
    assert sources(selection.test) == {"deepcrack", "mine"}
    assert selection.dropped == {
        "crackvision12k: it repackages deepcrack, which is tested": 9,
        "crackvision12k: it repackages deepcrack, which is trained on": 1,
    }


@pytest.mark.parametrize("held_out", ["deepcrack", "crackvision12k"])
def test_holding_out_either_drops_the_other(repackaged, held_out):
    selection = select(repackaged, MASKS, hold_out=[held_out])
    assert sources(selection.train, selection.validation) == {"mine"}
    assert Counter(example.source for example in selection.test) == {held_out: 10}


def test_evaluation_leaves_out_a_source_that_repackages_a_training_source(repackaged, tmp_path):
    train_segmenter(repackaged.name, out=tmp_path, **TINY_SEGMENTER | {"max_steps": 1})
    results = evaluate(tmp_path, repackaged.name)
    assert results["left_out"] == {"from a source that repackages a training source": 1}
    assert list(results["per_source"]) == ["deepcrack", "mine"]
