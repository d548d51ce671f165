"""Classification metrics. They are our own, so that `evaluate` needs no network for them."""

from collections.abc import Sequence
from typing import Any

import datasets
import evaluate
import numpy as np

_RESAMPLES = 1000


def confusion(truth: Sequence[int], predicted: Sequence[int], classes: int) -> np.ndarray:
    """Rows are the truth."""
    cells = np.asarray(truth, int) * classes + np.asarray(predicted, int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes)


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    right, support, said = matrix.diagonal(), matrix.sum(1), matrix.sum(0)
    return {
        "precision": right / np.maximum(said, 1),
        "recall": right / np.maximum(support, 1),
        "f1": 2 * right / np.maximum(support + said, 1),
    }


def summary(matrix: np.ndarray) -> dict[str, float]:
    """As scikit-learn has them: a class counts if it is true or predicted at least once."""
    support, said, total = matrix.sum(1), matrix.sum(0), matrix.sum()
    accuracy, chance = matrix.trace() / total, (support / total) @ (said / total)
    scores = {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else 0,
    }
    for name, values in per_class(matrix).items():
        scores[f"macro_{name}"] = values[support + said > 0].mean()
        scores[f"weighted_{name}"] = values @ support / total
    return {name: float(value) for name, value in scores.items()}


def intervals(
    truth: Sequence[int], predicted: Sequence[int], groups: Sequence[str], classes: int
) -> dict[str, list[float]]:
    """95% bootstrap intervals. Whole groups are drawn, since their pictures are not independent."""
    _, group = np.unique(groups, return_inverse=True)
    cells, count = np.asarray(truth) * classes + predicted, group.max() + 1
    rng, draws = np.random.default_rng(0), []
    for _ in range(_RESAMPLES):
        weights = np.bincount(rng.integers(count, size=count), minlength=count)[group]
        draws.append(summary(np.bincount(cells, weights, classes**2).reshape(classes, classes)))
    return {
        name: np.percentile([draw[name] for draw in draws], [2.5, 97.5]).tolist()
        for name in draws[0]
    }


class Classification(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.Value("int32"), "references": datasets.Value("int32")}
        return evaluate.MetricInfo(
            description="Accuracy, Cohen's kappa, and macro and weighted precision, recall and F1.",
            citation="",
            features=datasets.Features(features),
        )

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        return summary(confusion(references, predictions, max(*predictions, *references) + 1))
