"""Classification metrics. They are our own, so that `evaluate` needs no network for them."""

from collections.abc import Sequence

import numpy as np

_RESAMPLES = 1000


def confusion(
    truth: Sequence[int],
    predicted: Sequence[int],
    class_count: int,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Rows are the truth. `weights` tells how often each picture counts."""
    cells = np.asarray(truth, int) * class_count + np.asarray(predicted, int)
    counts = np.bincount(cells, weights=weights, minlength=class_count**2)
    return counts.reshape(class_count, class_count)


def per_class(matrix: np.ndarray) -> dict[str, np.ndarray]:
    right = matrix.diagonal()
    true = matrix.sum(axis=1)
    predicted = matrix.sum(axis=0)
    return {
        "precision": right / np.maximum(predicted, 1),
        "recall": right / np.maximum(true, 1),
        "f1": 2 * right / np.maximum(true + predicted, 1),
    }


def summary(matrix: np.ndarray) -> dict[str, float]:
    """As scikit-learn has them: a class counts if it is true or predicted at least once."""
    true = matrix.sum(axis=1)
    predicted = matrix.sum(axis=0)
    total = matrix.sum()
    accuracy = matrix.trace() / total
    chance = (true / total) @ (predicted / total)
    scores = {
        "accuracy": accuracy,
        "kappa": (accuracy - chance) / (1 - chance) if chance < 1 else 0,
    }
    for name, values in per_class(matrix).items():
        scores[f"macro_{name}"] = values[true + predicted > 0].mean()
        scores[f"weighted_{name}"] = values @ true / total
    return {name: float(value) for name, value in scores.items()}


def intervals(
    truth: Sequence[int], predicted: Sequence[int], *, groups: Sequence[str], class_count: int
) -> dict[str, list[float]]:
    """95% bootstrap intervals. Whole groups are drawn, since their pictures are not independent."""
    names, group_of_picture = np.unique(groups, return_inverse=True)
    group_count = len(names)
    # Once as arrays, rather than in each of the resamples.
    truth_array, predicted_array = np.array([truth, predicted])
    rng = np.random.default_rng(0)
    resamples = []
    for _ in range(_RESAMPLES):
        drawn = rng.integers(group_count, size=group_count)
        weights = np.bincount(drawn, minlength=group_count)[group_of_picture]
        matrix = confusion(truth_array, predicted_array, class_count, weights=weights)
        resamples.append(summary(matrix))
    return {
        name: np.percentile([scores[name] for scores in resamples], [2.5, 97.5]).tolist()
        for name in resamples[0]
    }
