"""Classification: a class for each picture. Its larger parts are in `train/labels/`."""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.inference.answers import Answer, NamedPicture, classified
from structdamage.inference.label_photos import label_photos
from structdamage.inference.onnx_graphs import WholeClassifier
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.metrics import scores, tables
from structdamage.metrics.alarms import Report, alarm_results
from structdamage.metrics.plots import plot_confusion
from structdamage.models import classifiers
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.hardware import processes
from structdamage.models.info import CardFields, CardPicture, ModelInfo
from structdamage.models.network import Predictor
from structdamage.models.presets import Preset
from structdamage.models.recipe import Recipe
from structdamage.prelabels.record import Prelabel, Tag
from structdamage.train.examples import Example
from structdamage.train.feed import Batch
from structdamage.train.labels.batches import DamageBatches, LabelBatches
from structdamage.train.labels.caution import least_probability
from structdamage.train.labels.rows import TARGETS, Damaged, LabelledExample
from structdamage.train.picture_scores import label_score
from structdamage.train.squares import SquareCache, class_probabilities
from structdamage.train.task import Task

_CONFUSION = CardPicture(file="confusion.png", caption="Confusion matrix")
_USAGE = """\
from transformers import pipeline

pipeline("image-classification", "$location")("photo.jpg")
# or: timm.create_model("$timm_location", pretrained=True)"""


class Classify(Task[LabelledExample, SquareCache]):
    """What is set on validation goes into the weights, so timm and transformers answer alike."""

    name = "classify"
    targets = tuple(TARGETS.values())
    defaults = Recipe(model="MobileNetV2", image_size=224, batch_size=32, epochs=10)
    score_name = "probability of the label"
    squashes = True
    predicts_exactly = True
    prelabel_kind = "tags"

    def preset(self, name: str) -> Preset:
        return classifiers.preset_named(name)

    def create(
        self, preset: Preset, *, class_count: int, image_size: int, pretrained: bool
    ) -> torch.nn.Module:
        return classifiers.create(
            preset, class_count=class_count, image_size=image_size, pretrained=pretrained
        )

    def save(self, module: torch.nn.Module, info: ModelInfo, folder: Path) -> None:
        classifiers.save(module, info, folder)

    def load(
        self, checkpoint: Checkpoint, *, classes: list[str], image_size: int
    ) -> torch.nn.Module:
        info = checkpoint.info
        if image_size != info.image_size and classifiers.has_fixed_size(info.architecture):
            raise UserError(f"{checkpoint.name} takes only --image-size {info.image_size}.")
        return super().load(checkpoint, classes=classes, image_size=image_size)

    def cache(self, dataset: Dataset, examples: Sequence[Example], info: ModelInfo) -> SquareCache:
        return SquareCache(dataset, examples, side_px=info.image_size)

    def batches(
        self, cache: SquareCache, examples: list[LabelledExample], info: ModelInfo
    ) -> LabelBatches:
        if info.target == Damaged.name:
            return DamageBatches(cache, examples, info)
        return LabelBatches(cache, examples, info)

    def loss(self, model: torch.nn.Module, batch: Batch, info: ModelInfo) -> torch.Tensor:
        logits = model(batch["pictures"])
        return torch.nn.functional.cross_entropy(logits, batch["labels"], label_smoothing=0.05)

    def validate(
        self, predictor: Predictor, cache: SquareCache, examples: list[LabelledExample]
    ) -> float:
        info = predictor.info
        truth = TARGETS[info.target].class_numbers(examples, info.classes)
        predicted = class_probabilities(predictor, cache, examples).argmax(axis=1).tolist()
        return scores.summary(scores.confusion(truth, predicted, len(info.classes)))["macro_f1"]

    @torch.no_grad()
    def calibrate(
        self, predictor: Predictor, cache: SquareCache, examples: list[LabelledExample]
    ) -> None:
        info = predictor.info
        damaged = [example for example in examples if example.damaged]
        head: Any = predictor.module.get_classifier()  # type: ignore[operator]
        if info.target != Damaged.name or not damaged or getattr(head, "bias", None) is None:
            return
        output = info.classes.index("damaged")
        least = least_probability(class_probabilities(predictor, cache, damaged)[:, output])
        head.bias[output] -= math.log(least / (1 - least))

    def evaluate(
        self, predictor: Predictor, cache: SquareCache, examples: list[LabelledExample], out: Path
    ) -> dict[str, Any]:
        info = predictor.info
        class_count = len(info.classes)
        groups = [example.group for example in examples]
        sources = [example.source for example in examples]
        truth = TARGETS[info.target].class_numbers(examples, info.classes)
        probabilities = class_probabilities(predictor, cache, examples)
        predicted = probabilities.argmax(axis=1).tolist()
        matrix = scores.confusion(truth, predicted, class_count)
        if processes().is_main_process:
            plot_confusion(matrix, info.classes, out / _CONFUSION.file)
        guessed = _guess_from_source(sources, info)
        return {
            **_alarms(truth, predicted, sources=sources, info=info),
            "metrics": scores.summary(matrix),
            "intervals": scores.intervals(truth, predicted, groups=groups, class_count=class_count),
            "source_only": scores.summary(scores.confusion(truth, guessed, class_count)),
            "per_class": tables.labels_by_class(
                matrix, classes=info.classes, truth=truth, groups=groups
            ),
            "per_source": tables.labels_by_source(
                truth, predicted, sources=sources, class_count=class_count
            ),
            "confusion": matrix.tolist(),
            "pictures": [
                label_score(dict(zip(info.classes, values)), label=info.classes[number])
                for values, number in zip(probabilities.tolist(), truth)
            ],
        }

    def predict(self, predictor: Predictor, request: PredictionRequest) -> Findings:
        return label_photos(predictor, request)

    def answer(self, predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
        return classified(predictor, pictures)

    def prelabel(
        self, predictor: Predictor, pictures: Iterable[NamedPicture]
    ) -> Iterator[Prelabel]:
        for answer in classified(predictor, pictures):
            label, probability = answer.likeliest()
            yield Prelabel(
                name=answer.name,
                size_wh=answer.size_wh,
                tags=[Tag(label=label, confidence=probability)],
                uncertainty=1 - probability,
            )

    def whole_model(self, module: torch.nn.Module, info: ModelInfo) -> WholeClassifier:
        return WholeClassifier(module, info)

    def card_fields(self, info: ModelInfo) -> CardFields:
        return CardFields(
            title=f"{info.target} classification",
            pipeline_tag="image-classification",
            library=self.preset(info.architecture).library,
            usage=_USAGE,
            pictures=[_CONFUSION],
            limits=list(TARGETS[info.target].card_limits),
        )


def _alarms(
    truth: list[int], predicted: list[int], *, sources: list[str], info: ModelInfo
) -> dict[str, Any]:
    if info.target != Damaged.name:
        return {}
    damaged = info.classes.index("damaged")
    reports = [
        Report(source, is_damaged=true == damaged, is_reported=answer == damaged)
        for source, true, answer in zip(sources, truth, predicted)
    ]
    return alarm_results(reports)


def _guess_from_source(sources: list[str], info: ModelInfo) -> list[int]:
    """Each source's commonest class in training, without a look at the picture."""
    rows_by_source = {}
    for source, rows in info.class_rows.items():
        rows_by_source[source] = [rows.get(name, 0) for name in info.classes]
    overall = np.sum(list(rows_by_source.values()), axis=0)
    return [int(np.argmax(rows_by_source.get(source, overall))) for source in sources]


TASK = Classify()
