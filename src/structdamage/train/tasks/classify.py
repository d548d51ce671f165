"""Classification: its batches, its loss and its evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from structdamage.metrics import scores
from structdamage.metrics.plots import plot_confusion
from structdamage.models.checkpoint import ModelInfo
from structdamage.models.hardware import processes, shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.train import augment
from structdamage.train.feed import Batch, prefetched
from structdamage.train.pixels import PixelCache
from structdamage.train.selection import Example

_EVALUATION_BATCH = 32


class Classify:
    def __init__(
        self, info: ModelInfo, cache: PixelCache, train: list[Example], validation: list[Example]
    ) -> None:
        self._info, self._cache, self._train, self._validation = info, cache, train, validation
        self.strata, self.epoch_size = self._truth(train), len(train)

    def _truth(self, examples: Sequence[Example]) -> list[int]:
        return [self._info.classes.index(str(e.answer(self._info.target))) for e in examples]

    def _squares(self, examples: Sequence[Example]) -> np.ndarray:
        pictures = np.empty((len(examples), *[self._info.image_size] * 2, 3), np.uint8)
        for example, picture in zip(examples, pictures):
            self._cache.read_square(example, picture)
        return pictures

    def load(self, rows: list[int], rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return self._squares([self._train[row] for row in rows]), np.array(
            [self.strata[r] for r in rows]
        )

    def augmented(self, batch: Batch) -> Batch:
        pictures, labels = batch
        # A user's own classes may be directions, which a quarter turn would swap.
        pictures = augment.channels_last(
            augment.flip(pictures, self._info.target != "source-label")
        )
        if self._info.target == "surface":  # a crop or a blur could remove damage
            pictures = augment.blur(augment.warp(pictures))
        return augment.normalise(
            augment.recolour(pictures), self._info.mean, self._info.std
        ), labels

    def loss(self, outputs: torch.Tensor, batch: Batch) -> torch.Tensor:
        return torch.nn.functional.cross_entropy(outputs, batch[1], label_smoothing=0.05)

    def validate(self, model: torch.nn.Module) -> float | None:
        if not self._validation:
            return None
        truth, predicted = self._truth(self._validation), self._predict(model, self._validation)
        return scores.summary(scores.confusion(truth, predicted, len(self._info.classes)))[
            "macro_f1"
        ]

    def calibrate(self, model: torch.nn.Module) -> None:
        """Probabilities stay as timm and transformers compute them."""

    def _predict(self, model: torch.nn.Module, examples: list[Example]) -> list[int]:
        predictor = Predictor(model, self._info)
        # Whole batches are shared out, so that the number of processes cannot change a result.
        starts = range(0, len(examples), _EVALUATION_BATCH)

        def work(own: Sequence[int]) -> list[list[int]]:
            parts = (examples[start : start + _EVALUATION_BATCH] for start in own)
            batches = prefetched(lambda part: (self._squares(part),), parts, predictor.device)
            return [
                predictor.logits(b[0]).argmax(1).tolist()
                for b in track(batches, "Evaluating", len(own))
            ]

        return [number for batch in shared_out(starts, work) for number in batch]

    def evaluate(
        self, model: torch.nn.Module, examples: list[Example], out: Path
    ) -> dict[str, Any]:
        classes, truth, predicted = (
            self._info.classes,
            self._truth(examples),
            self._predict(model, examples),
        )
        matrix = scores.confusion(truth, predicted, len(classes))
        if processes().is_main_process:
            plot_confusion(matrix, classes, out / "confusion.png")
        by_source, groups = defaultdict(list), defaultdict(set)
        for example, answer, guess in zip(examples, truth, predicted):
            by_source[example.source].append((answer, guess))
            groups[answer].add(example.group)
        table, metric = scores.per_class(matrix), scores.Classification(keep_in_memory=True)
        return {
            "metrics": metric.compute(predictions=predicted, references=truth),
            "intervals": scores.intervals(
                truth, predicted, [e.group for e in examples], len(classes)
            ),
            "source_only": metric.compute(
                predictions=self._by_source_alone(examples), references=truth
            ),
            "per_class": {
                name: {"images": int(matrix[n].sum()), "groups": len(groups[n])}
                | {key: float(values[n]) for key, values in table.items()}
                for n, name in enumerate(classes)
                if matrix[n].any() or matrix[:, n].any()
            },
            "per_source": {
                source: {
                    "images": len(pairs),
                    "accuracy": own["accuracy"],
                    "macro_f1": own["macro_f1"],
                }
                for source, pairs in sorted(by_source.items())
                for own in [scores.summary(scores.confusion(*np.transpose(pairs), len(classes)))]  # type: ignore[call-arg]
            },
            "confusion": matrix.tolist(),
        }

    def _by_source_alone(self, examples: list[Example]) -> list[int]:
        """Each source's commonest class in training, without a look at the picture."""
        counts = {
            s: [own.get(c, 0) for c in self._info.classes]
            for s, own in self._info.class_rows.items()
        }
        overall = np.sum(list(counts.values()), axis=0)
        return [int(np.argmax(counts.get(example.source, overall))) for example in examples]
