"""Segmentation metrics, from counts that are taken one picture at a time and then added up."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from structdamage.imaging.skeleton import skeleton
from structdamage.taxonomy import IGNORE

BINS = 15
_WITHIN_2_PX = (np.hypot(*np.mgrid[-2:3, -2:3]) <= 2).astype(np.uint8)  # 13 pixels
# How many predicted pixels are right, out of how many; the same for the true pixels
Hits = tuple[int, int, int, int]


@dataclass
class MaskCounts:
    confusion: np.ndarray
    tolerant: Hits
    centreline: Hits
    calibration: np.ndarray  # [all pixels, near an object] x [count, confidence, right] x bin


def _hits(
    predicted: np.ndarray, in_truth: np.ndarray, truth: np.ndarray, in_predicted: np.ndarray
) -> Hits:
    count = cv2.countNonZero
    return count(predicted & in_truth), count(predicted), count(truth & in_predicted), count(truth)


def tolerant_hits(predicted: np.ndarray, truth: np.ndarray) -> Hits:
    """For masks of 0 and 1. A pixel is right within a Euclidean distance of 2, inclusive."""
    return _hits(
        predicted, cv2.dilate(truth, _WITHIN_2_PX), truth, cv2.dilate(predicted, _WITHIN_2_PX)
    )


def centreline_hits(predicted: np.ndarray, truth: np.ndarray) -> Hits:
    """The counts behind clDice."""
    return _hits(skeleton(predicted), truth, skeleton(truth), predicted)


def precision_recall_f1(hits: Sequence[int]) -> tuple[float, float, float]:
    precision, recall = hits[0] / max(hits[1], 1), hits[2] / max(hits[3], 1)
    return (
        float(precision),
        float(recall),
        float(2 * precision * recall / (precision + recall or 1)),
    )


def pixel_confusion(predicted: np.ndarray, truth: np.ndarray, classes: int) -> np.ndarray:
    marked = (predicted | truth) > 0  # the rest, nearly everything, is background in both
    a, b = truth[marked].astype(int), predicted[marked]
    matrix = np.bincount((a * classes + b)[a != IGNORE], minlength=classes**2).reshape(
        classes, classes
    )
    matrix[0, 0] += truth.size - len(a)
    return matrix


def count(
    predicted: np.ndarray, confidence: np.ndarray, truth: np.ndarray, is_thin: Sequence[bool]
) -> MaskCounts:
    """`is_thin` tells, for background and each class, whether the line metrics apply to it."""
    valid, thin = truth != IGNORE, np.zeros(256, np.uint8)
    thin[: len(is_thin)] = is_thin
    lines = cv2.LUT(predicted, thin) & valid, cv2.LUT(truth, thin)
    near = (
        cv2.dilate((((predicted | truth) > 0) & valid).view(np.uint8), _WITHIN_2_PX).view(bool)
        & valid
    )
    return MaskCounts(
        pixel_confusion(predicted, truth, len(is_thin)),
        tolerant_hits(*lines),
        centreline_hits(*lines),
        np.stack(
            [calibration_bins(confidence[at], (predicted == truth)[at]) for at in (valid, near)]
        ),
    )


def calibration_bins(confidence: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Equal bins (low, high], with 0 in the first."""
    bins = (np.ceil(confidence * BINS) - 1).clip(0, BINS - 1).astype(np.intp)
    return np.stack([np.bincount(bins, weights, BINS) for weights in (None, confidence, right)])


def calibration_error(bins: np.ndarray) -> float:
    return float(np.abs(bins[1] - bins[2]).sum() / max(bins[0].sum(), 1))


def class_ious(matrix: np.ndarray) -> list[float | None]:
    union = matrix.sum(0) + matrix.sum(1) - matrix.diagonal()
    return [
        float(right / total) if total else None for right, total in zip(matrix.diagonal(), union)
    ]


def _mean(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return sum(known) / len(known) if known else None


def summarise(counts: Sequence[MaskCounts]) -> dict[str, Any]:
    """Pixels are pooled over the pictures. `iou` and `f1` leave background out; `miou` has it."""
    matrix, calibration = (
        np.sum([c.confusion for c in counts], 0),
        np.sum([c.calibration for c in counts], 0),
    )
    ious = class_ious(matrix)
    precision, recall, tolerant = precision_recall_f1(np.sum([c.tolerant for c in counts], 0))
    drawn = [c.tolerant for c in counts if any(c.tolerant)]  # two empty masks have no score
    return {
        "pixel_accuracy": float(matrix.trace() / max(matrix.sum(), 1)),
        "iou": _mean(ious[1:]),
        "miou": _mean(ious),
        "f1": _mean([value and 2 * value / (1 + value) for value in ious[1:]]),
        "tolerant_precision": precision,
        "tolerant_recall": recall,
        "tolerant_f1": tolerant,
        "tolerant_f1_per_image": _mean([precision_recall_f1(hits)[2] for hits in drawn]),
        "cldice": precision_recall_f1(np.sum([c.centreline for c in counts], 0))[2],
        "ece": calibration_error(calibration[0]),
        "ece_near_objects": calibration_error(calibration[1]),
    }
