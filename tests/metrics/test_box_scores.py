"""Detection metrics, against pycocotools as everyone calls it, and by hand."""

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from structdamage.metrics.box_scores import BoxedPicture, BoxScores, FoundBox, TrueBox


def random_picture(rng):
    truth = [
        TrueBox(int(rng.integers(3)), rng.uniform(5, 150, 4).tolist(), bool(rng.random() < 0.15))
        for _ in range(rng.integers(5))
    ]
    near = [(box.class_number, box.xywh_px + rng.normal(0, 2, 4).clip(-4, 4)) for box in truth * 2]
    anywhere = [(int(rng.integers(4)), rng.uniform(5, 150, 4)) for _ in range(rng.integers(4))]
    found = [FoundBox(number, xywh.tolist(), rng.random()) for number, xywh in near + anywhere]
    return BoxedPicture(truth, [box for box in found if rng.random() < 0.7])


@pytest.mark.parametrize("seed", range(5))
def test_ap_is_that_of_pycocotools(seed):
    rng = np.random.default_rng(seed)
    pictures = [random_picture(rng) for _ in range(30)]
    annotations = []
    results = []
    for number, picture in enumerate(pictures):
        for category, xywh, is_crowd in picture.truth:
            place = {"image_id": number, "category_id": category, "bbox": xywh}
            extra = {"id": len(annotations) + 1, "iscrowd": is_crowd, "area": xywh[2] * xywh[3]}
            annotations.append(place | extra)
        for category, xywh, score in picture.found:
            results.append(
                {"image_id": number, "category_id": category, "bbox": xywh, "score": score}
            )
    truth = COCO()
    truth.dataset = {
        "info": {},
        "images": [{"id": number} for number in range(30)],
        "categories": [{"id": number} for number in range(4)],
        "annotations": annotations,
    }
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(results), "bbox")
    theirs.evaluate()
    theirs.accumulate()
    theirs.summarize()
    ours = BoxScores(pictures, class_count=4).summary(least_confidence=0.5)
    assert [ours["ap"], ours["ap50"]] == pytest.approx(theirs.stats[:2], abs=1e-12)
    assert 0 < ours["ap"] < ours["ap50"] < 1


def test_f1_matches_each_box_once_by_class_and_an_iou_of_a_half():
    square, half, less = [0, 0, 10, 10], [0, 0, 10, 5], [0, 0, 10, 4.9]
    pictures = [
        BoxedPicture([TrueBox(0, square)], [FoundBox(0, half, 0.9), FoundBox(0, square, 0.3)]),
        BoxedPicture([TrueBox(0, square)], [FoundBox(0, less, 0.4), FoundBox(1, square, 0.2)]),
        BoxedPicture([TrueBox(0, square, is_crowd=True)], [FoundBox(0, less, 0.9)]),
    ]
    scores = BoxScores(pictures, class_count=2)
    assert scores.by_picture(0.1) == [(1, 2, 1), (0, 2, 1), (0, 0, 0)]
    assert scores.summary(0.1)["f1"] == pytest.approx(2 / 6)
    assert 0.4 < scores.best_least_confidence() <= 0.9
    assert scores.summary(0.5, class_number=1)["ap"] is None


def test_a_model_that_finds_nothing_scores_0():
    scores = BoxScores([BoxedPicture([TrueBox(0, [0, 0, 5, 5])], [])], class_count=1)
    assert set(scores.summary(0.5).values()) == {0}
    assert scores.best_least_confidence() is None
