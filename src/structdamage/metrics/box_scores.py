"""Detection metrics. pycocotools matches the boxes and computes AP."""

import io
from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval


class TrueBox(NamedTuple):
    class_number: int
    xywh_px: Sequence[float]
    is_crowd: bool = False  # what is found within it is neither right nor wrong


class FoundBox(NamedTuple):
    class_number: int
    xywh_px: Sequence[float]
    confidence: float


class BoxedPicture(NamedTuple):
    truth: list[TrueBox]
    found: list[FoundBox]


class BoxHits(NamedTuple):
    """At an IoU of 0.5, as the road-damage challenges count."""

    right: int
    predicted: int
    true: int

    @property
    def f1(self) -> float:
        return 2 * self.right / max(self.predicted + self.true, 1)


class BoxScores:
    def __init__(self, pictures: Sequence[BoxedPicture], class_count: int) -> None:
        self._evaluation = _evaluated(pictures, class_count)
        # A line for each box that was found: its picture, class, confidence and whether it is right
        found = []
        self._true = np.zeros((len(pictures), class_count), int)
        for entry in filter(None, self._evaluation.evalImgs):
            picture, number = entry["image_id"], entry["category_id"]
            self._true[picture, number] = np.count_nonzero(entry["gtIgnore"] == 0)
            for confidence, match, is_ignored in zip(
                entry["dtScores"], entry["dtMatches"][0], entry["dtIgnore"][0]
            ):
                if not is_ignored:
                    found.append((picture, number, confidence, match > 0))
        self._pictures, self._classes, self._confidences, self._is_right = (
            np.array(found, float).reshape(-1, 4).T
        )

    def summary(self, least_confidence: float, class_number: int | None = None) -> dict[str, Any]:
        """AP is a mean over the classes that have a true box. The others pool all boxes."""
        precisions = self._evaluation.eval["precision"]  # by IoU, recall and class
        if class_number is not None:
            precisions = precisions[:, :, class_number]
        hits = self._hits(least_confidence, class_number)
        return {
            "ap": _mean_of_known(precisions),
            "ap50": _mean_of_known(precisions[0]),
            "f1": hits.f1,
            "precision": hits.right / max(hits.predicted, 1),
            "recall": hits.right / max(hits.true, 1),
        }

    def true_boxes(self) -> np.ndarray:
        """How many, by picture and class."""
        return self._true

    def by_picture(self, least_confidence: float) -> list[BoxHits]:
        is_kept = self._confidences >= least_confidence
        pictures = self._pictures[is_kept].astype(int)
        count = len(self._true)
        right = np.bincount(pictures, weights=self._is_right[is_kept], minlength=count).astype(int)
        predicted = np.bincount(pictures, minlength=count)
        true = self._true.sum(axis=1)
        return list(map(BoxHits, right.tolist(), predicted.tolist(), true.tolist()))

    def best_least_confidence(self) -> float | None:
        """That which gives the highest F1. None if no box is right."""
        if not self._is_right.any():
            return None
        candidates = [step / 100 for step in range(1, 100)]
        f1s = np.array([self._hits(least).f1 for least in candidates])
        # Of several equally good ones, the middle leaves most room on both sides.
        best = np.flatnonzero(f1s == f1s.max())
        return candidates[best[len(best) // 2]]

    def _hits(self, least_confidence: float, class_number: int | None = None) -> BoxHits:
        is_kept = self._confidences >= least_confidence
        true = self._true
        if class_number is not None:
            is_kept &= self._classes == class_number
            true = true[:, class_number]
        right = self._is_right[is_kept]
        return BoxHits(right=int(right.sum()), predicted=len(right), true=int(true.sum()))


def _evaluated(pictures: Sequence[BoxedPicture], class_count: int) -> COCOeval:
    truth = []
    found = []
    for number, picture in enumerate(pictures):
        truth += [_annotation(number, box, iscrowd=int(box.is_crowd)) for box in picture.truth]
        found += [_annotation(number, box, score=box.confidence) for box in picture.found]
    with redirect_stdout(io.StringIO()):  # it prints its progress
        evaluation = COCOeval(
            _coco(truth, len(pictures), class_count),
            _coco(found, len(pictures), class_count),
            iouType="bbox",
        )
        # Only objects of all sizes and up to 100 boxes, which is a twelfth of its usual work
        evaluation.params.areaRng = evaluation.params.areaRng[:1]
        evaluation.params.maxDets = [100]
        evaluation.evaluate()
        evaluation.accumulate()
    return evaluation


def _annotation(picture: int, box: TrueBox | FoundBox, **fields: float) -> dict[str, Any]:
    _, _, width, height = box.xywh_px
    place = {"bbox": list(box.xywh_px), "area": width * height}
    return {"image_id": picture, "category_id": box.class_number, **place, **fields}


def _coco(annotations: list[dict[str, Any]], picture_count: int, class_count: int) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(picture_count)],
        "categories": [{"id": number} for number in range(class_count)],
        # From 1, since it takes a match with number 0 for none.
        "annotations": [each | {"id": number} for number, each in enumerate(annotations, start=1)],
    }
    coco.createIndex()
    return coco


def _mean_of_known(precisions: np.ndarray) -> float | None:
    """pycocotools gives -1 for a class without a true box."""
    known = precisions[precisions > -1]
    return float(known.mean()) if known.size else None
