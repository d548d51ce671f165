"""Scores by class and by source, as `evaluate` prints them and a model's card shows them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from structdamage.metrics import mask_scores, scores
from structdamage.metrics.box_scores import BoxedPicture, BoxScores
from structdamage.metrics.mask_scores import MaskCounts

ScoreTable = dict[str, dict[str, Any]]  # a class or a source -> its scores by name


def labels_by_class(
    matrix: np.ndarray, *, classes: Sequence[str], truth: Sequence[int], groups: Sequence[str]
) -> ScoreTable:
    """A classifier's scores for each class that is true or predicted at least once."""
    groups_of_class = defaultdict(set)
    for number, group in zip(truth, groups):
        groups_of_class[number].add(group)
    columns = scores.per_class(matrix)
    table: ScoreTable = {}
    for number, name in enumerate(classes):
        if matrix[number].any() or matrix[:, number].any():
            table[name] = {
                "images": int(matrix[number].sum()),
                "groups": len(groups_of_class[number]),
                **{metric: float(values[number]) for metric, values in columns.items()},
            }
    return table


def labels_by_source(
    truth: Sequence[int], predicted: Sequence[int], *, sources: Sequence[str], class_count: int
) -> ScoreTable:
    table: ScoreTable = {}
    for source, positions in _positions_by_source(sources).items():
        source_truth = [truth[position] for position in positions]
        source_predicted = [predicted[position] for position in positions]
        summary = scores.summary(scores.confusion(source_truth, source_predicted, class_count))
        table[source] = {
            "images": len(positions),
            "accuracy": summary["accuracy"],
            "macro_f1": summary["macro_f1"],
        }
    return table


def masks_by_class(counts: Sequence[MaskCounts], classes: Sequence[str]) -> ScoreTable:
    matrix = mask_scores.total_confusion(counts)
    ious = mask_scores.class_ious(matrix)
    table: ScoreTable = {}
    for number, name in enumerate(["background", *classes]):
        pixels = matrix[number].sum()
        table[name] = {
            "pixels": int(pixels),
            "accuracy": float(matrix[number, number] / max(pixels, 1)),
            "iou": ious[number],
        }
    return table


def masks_by_source(counts: Sequence[MaskCounts], sources: Sequence[str]) -> ScoreTable:
    table: ScoreTable = {}
    for source, positions in _positions_by_source(sources).items():
        summary = mask_scores.summarise([counts[position] for position in positions])
        table[source] = {
            "images": len(positions),
            **{metric: summary[metric] for metric in mask_scores.HEADLINE},
        }
    return table


def boxes_by_class(
    scores: BoxScores, classes: Sequence[str], *, least_confidence: float
) -> ScoreTable:
    true_boxes = scores.true_boxes()
    table: ScoreTable = {}
    for number, name in enumerate(classes):
        table[name] = {
            "images": int(np.count_nonzero(true_boxes[:, number])),
            "boxes": int(true_boxes[:, number].sum()),
            **scores.summary(least_confidence, number),
        }
    return table


def boxes_by_source(
    pictures: Sequence[BoxedPicture],
    sources: Sequence[str],
    *,
    class_count: int,
    least_confidence: float,
) -> ScoreTable:
    table: ScoreTable = {}
    for source, positions in _positions_by_source(sources).items():
        own = BoxScores([pictures[position] for position in positions], class_count)
        table[source] = {"images": len(positions), **own.summary(least_confidence)}
    return table


def _positions_by_source(sources: Sequence[str]) -> dict[str, list[int]]:
    positions = defaultdict(list)
    for position, source in enumerate(sources):
        positions[source].append(position)
    return dict(sorted(positions.items()))
