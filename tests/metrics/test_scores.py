"""Classification metrics, against scikit-learn and theory."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from structdamage.metrics import scores
from structdamage.metrics.evaluate_metric import Classification


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1, max_size=40))
def test_classification_metrics_are_scikit_learns(pairs):
    truth, predicted = zip(*pairs)
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "kappa": np.nan_to_num(metrics.cohen_kappa_score(truth, predicted)),
    }
    for average in ("macro", "weighted"):
        values = metrics.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0
        )
        expected |= {
            f"{average}_{name}": v for name, v in zip(("precision", "recall", "f1"), values)
        }
    metric = Classification(keep_in_memory=True)
    assert metric.compute(predictions=predicted, references=truth) == pytest.approx(expected)


def test_intervals_widen_when_pictures_come_in_groups():
    truth, predicted = [0] * 400, [0] * 320 + [1] * 80
    low, high = scores.intervals(truth, predicted, groups=range(400), class_count=2)["accuracy"]
    assert (low, high) == pytest.approx((0.8 - 1.96 * 0.02, 0.8 + 1.96 * 0.02), abs=0.01)
    low, high = scores.intervals(truth, predicted, groups=np.arange(400) // 40, class_count=2)[
        "accuracy"
    ]
    assert high - low > 0.3
