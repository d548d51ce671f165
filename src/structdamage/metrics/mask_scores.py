"""Segmentation metrics, from counts that are taken one picture at a time and then added up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from structdamage.imaging.skeleton import skeleton
from structdamage.taxonomy import IGNORE

BINS = 15
HEADLINE = ("iou", "f1", "tolerant_f1", "cldice")  # for tables without room for all
_WITHIN_2_PX = (np.hypot(*np.mgrid[-2:3, -2:3]) <= 2).astype(np.uint8)  # 13 pixels


class LineScores(NamedTuple):
    precision: float
    recall: float
    f1: float


class Hits(NamedTuple):
    """The counts behind a precision and a recall, which may each have their own idea of "right"."""

    right_px: int  # of the predicted pixels
    predicted_px: int
    found_px: int  # of the true pixels
    true_px: int

    def scores(self) -> LineScores:
        precision = self.right_px / max(self.predicted_px, 1)
        recall = self.found_px / max(self.true_px, 1)
        f1 = 2 * precision * recall / (precision + recall or 1)
        return LineScores(precision, recall, f1)

    @property
    def is_empty(self) -> bool:
        """Two empty masks have no score."""
        return self.predicted_px == 0 and self.true_px == 0


@dataclass(kw_only=True)
class MaskCounts:
    """All that the metrics need to know of one picture."""

    confusion: np.ndarray
    tolerant: Hits
    centreline: Hits
    calibration: (
        np.ndarray
    )  # [all pixels, near an object, on one] x [count, confidence, right] x bin


def pooled(hits: Iterable[Hits]) -> Hits:
    """The counts of several pictures, as if they were one."""
    return Hits(*(sum(column) for column in zip(*hits)))


def exact_hits(predicted: np.ndarray, truth: np.ndarray) -> Hits:
    """For masks of 0 and 1."""
    shared_px = cv2.countNonZero(predicted & truth)
    return Hits(
        right_px=shared_px,
        predicted_px=cv2.countNonZero(predicted),
        found_px=shared_px,
        true_px=cv2.countNonZero(truth),
    )


def tolerant_hits(predicted: np.ndarray, truth: np.ndarray) -> Hits:
    """For masks of 0 and 1. A pixel is right within a Euclidean distance of 2, inclusive."""
    return Hits(
        right_px=cv2.countNonZero(predicted & cv2.dilate(truth, _WITHIN_2_PX)),
        predicted_px=cv2.countNonZero(predicted),
        found_px=cv2.countNonZero(truth & cv2.dilate(predicted, _WITHIN_2_PX)),
        true_px=cv2.countNonZero(truth),
    )


def centreline_hits(predicted: np.ndarray, truth: np.ndarray) -> Hits:
    """The counts behind clDice: how much of each mask's skeleton lies in the other mask."""
    predicted_line = skeleton(predicted)
    true_line = skeleton(truth)
    return Hits(
        right_px=cv2.countNonZero(predicted_line & truth),
        predicted_px=cv2.countNonZero(predicted_line),
        found_px=cv2.countNonZero(true_line & predicted),
        true_px=cv2.countNonZero(true_line),
    )


def pixel_confusion(predicted: np.ndarray, truth: np.ndarray, class_count: int) -> np.ndarray:
    """Rows are the truth. `class_count` includes background."""
    is_marked = (predicted | truth) > 0  # the rest, nearly everything, is background in both
    marked_truth = truth[is_marked].astype(int)
    cells = marked_truth * class_count + predicted[is_marked]
    counts = np.bincount(cells[marked_truth != IGNORE], minlength=class_count**2)
    matrix = counts.reshape(class_count, class_count)
    matrix[0, 0] += truth.size - len(marked_truth)
    return matrix


def count(
    *, predicted: np.ndarray, confidence: np.ndarray, truth: np.ndarray, is_thin: Sequence[bool]
) -> MaskCounts:
    """`is_thin` tells, for background and each class, whether the line metrics apply to it."""
    is_valid = truth != IGNORE
    thin_table = np.zeros(256, np.uint8)
    thin_table[: len(is_thin)] = is_thin
    predicted_lines = cv2.LUT(predicted, thin_table) & is_valid
    true_lines = cv2.LUT(truth, thin_table)

    is_object = ((predicted | truth) > 0) & is_valid
    is_near_object = cv2.dilate(is_object.view(np.uint8), _WITHIN_2_PX).view(bool) & is_valid
    is_right = predicted == truth
    regions = (is_valid, is_near_object, (truth > 0) & is_valid)
    calibration = [calibration_bins(confidence[where], is_right[where]) for where in regions]
    return MaskCounts(
        confusion=pixel_confusion(predicted, truth, len(is_thin)),
        tolerant=tolerant_hits(predicted_lines, true_lines),
        centreline=centreline_hits(predicted_lines, true_lines),
        calibration=np.stack(calibration),
    )


def calibration_bins(confidence: np.ndarray, is_right: np.ndarray) -> np.ndarray:
    """For each bin: its pixels, their summed confidence, and how many are right.

    The bins are equal and run (low, high], with 0 in the first.
    """
    bins = (np.ceil(confidence * BINS) - 1).clip(0, BINS - 1).astype(np.intp)
    return np.stack(
        [
            np.bincount(bins, minlength=BINS),
            np.bincount(bins, weights=confidence, minlength=BINS),
            np.bincount(bins, weights=is_right, minlength=BINS),
        ]
    )


def calibration_error(bins: np.ndarray) -> float:
    pixels, confidence, right = bins
    return float(np.abs(confidence - right).sum() / max(pixels.sum(), 1))


def class_ious(matrix: np.ndarray) -> list[float | None]:
    """None for a class that is neither true nor predicted anywhere."""
    intersections = matrix.diagonal()
    unions = matrix.sum(axis=0) + matrix.sum(axis=1) - intersections
    return [
        float(intersection / union) if union else None
        for intersection, union in zip(intersections, unions)
    ]


def total_confusion(counts: Sequence[MaskCounts]) -> np.ndarray:
    return np.sum([picture.confusion for picture in counts], axis=0)


def total_calibration(counts: Sequence[MaskCounts]) -> np.ndarray:
    return np.sum([picture.calibration for picture in counts], axis=0)


def summarise(counts: Sequence[MaskCounts]) -> dict[str, Any]:
    """Pixels are pooled over the pictures. `iou` and `f1` leave background out; `miou` has it."""
    matrix = total_confusion(counts)
    ious = class_ious(matrix)
    object_ious = [iou for iou in ious[1:] if iou is not None]
    tolerant = pooled(picture.tolerant for picture in counts).scores()
    centreline = pooled(picture.centreline for picture in counts).scores()
    f1_per_image = [
        picture.tolerant.scores().f1 for picture in counts if not picture.tolerant.is_empty
    ]
    everywhere, near_objects, on_objects = total_calibration(counts)
    return {
        "pixel_accuracy": float(matrix.trace() / max(matrix.sum(), 1)),
        "accuracy_on_objects": float(matrix[1:, 1:].trace() / max(matrix[1:].sum(), 1)),
        "iou": _mean(object_ious),
        "miou": _mean([iou for iou in ious if iou is not None]),
        "f1": _mean([2 * iou / (1 + iou) for iou in object_ious]),
        "tolerant_precision": tolerant.precision,
        "tolerant_recall": tolerant.recall,
        "tolerant_f1": tolerant.f1,
        "tolerant_f1_per_image": _mean(f1_per_image),
        "cldice": centreline.f1,
        "ece": calibration_error(everywhere),
        "ece_near_objects": calibration_error(near_objects),
        "ece_on_objects": calibration_error(on_objects),
    }


def of_one_picture(counts: MaskCounts) -> dict[str, Any]:
    """`iou` is 1 where rightly nothing was found; the line metrics then have no value."""
    matrix = counts.confusion
    ious = [iou for iou in class_ious(matrix)[1:] if iou is not None]
    return {
        "iou": _mean(ious) if ious else 1.0,
        "tolerant_f1": None if counts.tolerant.is_empty else counts.tolerant.scores().f1,
        "cldice": None if counts.centreline.is_empty else counts.centreline.scores().f1,
        "true_px": int(matrix[1:].sum()),
        "predicted_px": int(matrix[:, 1:].sum()),
        "wrong_px": int(matrix.sum() - matrix.trace()),
    }


def _mean(values: Sequence[float]) -> float | None:
    return sum(values) / len(values) if values else None
