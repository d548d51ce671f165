"""Our classification scores for the `evaluate` library, which takes seconds to import."""

from typing import Any

import datasets
import evaluate

from structdamage.metrics.scores import confusion, summary


class Classification(evaluate.Metric):
    """`summary`, as a metric of the `evaluate` library."""

    def _info(self) -> evaluate.MetricInfo:
        features = {"predictions": datasets.Value("int32"), "references": datasets.Value("int32")}
        return evaluate.MetricInfo(
            description="Accuracy, Cohen's kappa, and macro and weighted precision, recall and F1.",
            citation="",
            features=datasets.Features(features),
        )

    def _compute(self, predictions: Any, references: Any) -> dict[str, float]:
        class_count = max(*predictions, *references) + 1
        return summary(confusion(references, predictions, class_count))
