"""Which rows a model learns from."""

from collections import Counter

from helpers import box_mask, build, photo

from structdamage.dataset.reader import Dataset
from structdamage.train.selection import select
from structdamage.train.task import task_named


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


def test_a_source_that_repackages_the_test_set_is_not_trained_on(tmp_path):
    files = {}
    for n in range(4):
        files |= {
            f"deepcrack/train_img/{n}.jpg": photo(n),
            f"deepcrack/train_lab/{n}.png": box_mask(),
        }
        files |= {
            f"crackvision12k/train/IMG/{n}.png": photo(9 + n, "PNG"),
            f"crackvision12k/train/GT/{n}.png": box_mask(),
        }
    dataset = Dataset(build(tmp_path, files).out)
    selection = select(dataset, task_named("segment").target_named("mask"))
    assert {example.source for example in selection.train + selection.validation} == {"deepcrack"}
