"""Detection: a box and a class for each object. Its larger parts are in `train/boxes/`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import torch

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.inference.answers import Answer, NamedPicture, detected
from structdamage.inference.box_photos import box_photos
from structdamage.inference.boxes import least_confidence
from structdamage.inference.onnx_graphs import WholeDetector
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tiles import STRIDE_PX
from structdamage.metrics.box_scores import BoxScores
from structdamage.models import detectors
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.hardware import processes
from structdamage.models.info import CardFields, ModelInfo
from structdamage.models.network import Predictor
from structdamage.models.presets import OURS, TRANSFORMERS, Preset
from structdamage.models.recipe import Recipe
from structdamage.models.stock_files import is_stock_model
from structdamage.prelabels.boxes import box_prelabel
from structdamage.prelabels.record import Prelabel
from structdamage.train import shown
from structdamage.train.boxes import gallery, scoring
from structdamage.train.boxes.batches import BoxBatches
from structdamage.train.boxes.loss import box_loss
from structdamage.train.boxes.rows import Boxes, BoxExample
from structdamage.train.examples import in_fixed_shuffle
from structdamage.train.feed import Batch
from structdamage.train.squares import SquareCache
from structdamage.train.task import Task

_VALIDATION_PICTURES = 1000
_USAGE = 'import structdamage\n\nstructdamage.predict("$location", "photos", out="boxes")'
_STOCK_USAGE = """\
from transformers import pipeline

pipeline("object-detection", "$location")("photo.jpg", threshold={least})"""


class Detect(Task[BoxExample, SquareCache]):
    """`stock_detector` is imported only for its own models, since transformers is slow to load."""

    name = "detect"
    targets = (Boxes(),)
    defaults = Recipe(model="boxnet-convnext-atto", image_size=512, batch_size=8, epochs=40)
    score_name = "F1"
    score_noise = 0.005
    gradient_limit = 5.0
    squashes = True
    prelabel_kind = "boxes"

    def check_recipe(self, recipe: Recipe) -> None:
        if recipe.image_size and recipe.image_size % STRIDE_PX:
            raise UserError(
                f"--image-size must be a multiple of {STRIDE_PX} for a detector,"
                f" not {recipe.image_size}."
            )

    def can_replay(self, preset: Preset) -> bool:
        return preset.library == OURS  # the others match their boxes on the processor

    def is_foreign_model(self, location: str) -> bool:
        return "@" not in location and is_stock_model(location)

    def preset(self, name: str) -> Preset:
        return detectors.preset_named(name)

    def create(
        self, preset: Preset, *, class_count: int, image_size: int, pretrained: bool
    ) -> torch.nn.Module:
        if preset.library == OURS:
            return detectors.create(preset, class_count=class_count, pretrained=pretrained)
        from structdamage.models import stock_detector

        return stock_detector.create(preset, class_count=class_count, pretrained=pretrained)

    def save(self, module: Any, info: ModelInfo, folder: Path) -> None:
        if not self._is_stock(info):
            return detectors.save(module, info, folder)
        from structdamage.models import stock_detector

        return stock_detector.save(module, info, folder)

    def load(
        self, checkpoint: Checkpoint, *, classes: list[str], image_size: int
    ) -> torch.nn.Module:
        if not self._is_stock(checkpoint.info):
            return super().load(checkpoint, classes=classes, image_size=image_size)
        from structdamage.models import stock_detector

        return stock_detector.load(checkpoint, classes=classes)

    def cache(
        self, dataset: Dataset, examples: Sequence[BoxExample], info: ModelInfo
    ) -> SquareCache:
        return SquareCache(dataset, examples, side_px=info.image_size)

    def batches(
        self, cache: SquareCache, examples: list[BoxExample], info: ModelInfo
    ) -> BoxBatches:
        return BoxBatches(cache, examples, info)

    def loss(self, model: torch.nn.Module, batch: Batch, info: ModelInfo) -> torch.Tensor:
        if self._is_stock(info):
            return model(batch["pictures"], truth=batch)
        return box_loss(model(batch["pictures"]), batch)

    def validate(
        self, predictor: Predictor, cache: SquareCache, examples: list[BoxExample]
    ) -> float:
        """AP alone is near 0 for long, and AP50 alone does not see a box become exact."""
        summary = self._scores(predictor, cache, examples).summary(least_confidence=0)
        return ((summary["ap"] or 0) + (summary["ap50"] or 0)) / 2

    def calibrate(
        self, predictor: Predictor, cache: SquareCache, examples: list[BoxExample]
    ) -> None:
        scores = self._scores(predictor, cache, examples)
        predictor.info.least_confidence = scores.best_least_confidence()

    def evaluate(
        self, predictor: Predictor, cache: SquareCache, examples: list[BoxExample], out: Path
    ) -> dict[str, Any]:
        found = scoring.detect(predictor, cache, examples)
        photos = shown.choose(
            [example for example in examples if example.truth(predictor.info.classes)]
        )
        if photos:
            sheet = gallery.draw(predictor, cache, photos)
            if processes().is_main_process:
                sheet.save(out / shown.GALLERY)
        return scoring.results_of(examples, found, predictor.info) | {
            "parameters": predictor.parameter_count(),
            "flops_per_crop": predictor.flops_per_input(),
            "shown": shown.licences(photos),
        }

    def predict(self, predictor: Predictor, request: PredictionRequest) -> Findings:
        return box_photos(predictor, request)

    def has_least_confidence(self, info: ModelInfo) -> bool:
        return True

    def answer(self, predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
        return detected(predictor, pictures)

    def prelabel(
        self, predictor: Predictor, pictures: Iterable[NamedPicture]
    ) -> Iterator[Prelabel]:
        least = least_confidence(predictor.info)
        for answer in detected(predictor, pictures):
            yield box_prelabel(
                answer.name, size_wh=answer.size_wh, found=answer.boxes, least_confidence=least
            )

    def whole_model(self, module: torch.nn.Module, info: ModelInfo) -> WholeDetector:
        return WholeDetector(module, info)

    def card_fields(self, info: ModelInfo) -> CardFields:
        least = least_confidence(info)
        origin = "was set on validation data" if info.least_confidence else "is only a usual value"
        return CardFields(
            title="detection",
            pipeline_tag="object-detection",
            library=self.preset(info.architecture).library,
            usage=_STOCK_USAGE.format(least=least) if self._is_stock(info) else _USAGE,
            usage_note=(
                f"Photos are squashed to {info.image_size} pixels each way. F1, precision and recall"
                f" count boxes with a confidence from {least}, which {origin}."
            ),
            costs=shown.costs(info.results, of_one="picture"),
            pictures=shown.card_pictures(info.results, caption="Label and prediction"),
            limits=["A crack that is too thin to see at that size is not found."],
        )

    def _is_stock(self, info: ModelInfo) -> bool:
        return info.architecture.startswith(f"{TRANSFORMERS}:")

    def _scores(
        self, predictor: Predictor, cache: SquareCache, examples: list[BoxExample]
    ) -> BoxScores:
        classes = predictor.info.classes
        examples = in_fixed_shuffle(examples)[:_VALIDATION_PICTURES]
        found = scoring.detect(predictor, cache, examples)
        return BoxScores(scoring.paired(examples, found, classes), len(classes))


TASK = Detect()
