"""Segmentation: a class for each pixel. Its larger parts are in `train/masks/`."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.inference.answers import Answer, NamedPicture, segmented
from structdamage.inference.growth.following import CrackFinder, CrackMasks
from structdamage.inference.mask_photos import mask_photos
from structdamage.inference.masks import all_cracks, is_crack
from structdamage.inference.onnx_graphs import WholeSegmenter
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tiles import STRIDE_PX
from structdamage.metrics import mask_scores, tables
from structdamage.metrics.alarms import alarm_results
from structdamage.metrics.plots import plot_reliability
from structdamage.models import segmenters
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.hardware import processes
from structdamage.models.info import CardFields, CardPicture, ModelInfo
from structdamage.models.network import Predictor
from structdamage.models.presets import SMP, Preset
from structdamage.models.recipe import Recipe
from structdamage.prelabels.masks import mask_prelabel
from structdamage.prelabels.record import Prelabel
from structdamage.train import shown
from structdamage.train.feed import Batch
from structdamage.train.masks import calibration, gallery, scoring, specks
from structdamage.train.masks.batches import CropBatches
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.losses import loss_named, picture_loss
from structdamage.train.masks.rows import MaskExample, Masks
from structdamage.train.task import Task

_RELIABILITY = "reliability.png"


class Segment(Task[MaskExample, MaskCache]):
    name = "segment"
    targets = (Masks(),)
    defaults = Recipe(
        model="unet-convnext-atto", image_size=256, batch_size=8, epochs=40, loss="ce+dice"
    )
    score_name = "IoU"
    score_noise = 0.01
    prelabel_kind = "masks"

    def check_recipe(self, recipe: Recipe) -> None:
        if recipe.image_size and recipe.image_size % STRIDE_PX:
            raise UserError(
                f"--image-size must be a multiple of {STRIDE_PX} for a segmenter,"
                f" not {recipe.image_size}."
            )
        loss_named(str(recipe.loss))

    def preset(self, name: str) -> Preset:
        return segmenters.preset_named(name)

    def create(
        self, preset: Preset, *, class_count: int, image_size: int, pretrained: bool
    ) -> torch.nn.Module:
        return segmenters.create(preset, class_count=class_count, pretrained=pretrained)

    def try_out(self, module: torch.nn.Module, info: ModelInfo) -> None:
        segmenters.try_out(module, self.preset(info.architecture), side_px=info.image_size)

    def save(self, module: torch.nn.Module, info: ModelInfo, folder: Path) -> None:
        segmenters.save(module, info, folder)

    def cache(
        self, dataset: Dataset, examples: Sequence[MaskExample], info: ModelInfo
    ) -> MaskCache:
        return MaskCache(dataset, examples, info.classes)

    def batches(
        self, cache: MaskCache, examples: list[MaskExample], info: ModelInfo
    ) -> CropBatches:
        return CropBatches(cache, examples, info)

    def loss(self, model: torch.nn.Module, batch: Batch, info: ModelInfo) -> torch.Tensor:
        logits = model(batch["pictures"])
        of_pixels = loss_named(str(info.recipe.loss))(logits, batch["truth"], batch["known"])
        of_pictures = picture_loss(logits, batch["truth"], batch["known"], batch["is_sound"])
        return of_pixels + batch["picture_weight"] * of_pictures

    def validate(
        self, predictor: Predictor, cache: MaskCache, examples: list[MaskExample]
    ) -> float:
        return scoring.iou_on_crops(predictor, cache, examples)

    def calibrate(
        self, predictor: Predictor, cache: MaskCache, examples: list[MaskExample]
    ) -> None:
        info = predictor.info
        masked = [example for example in examples if example.has_mask]
        if masked:
            info.temperature, info.threshold = calibration.calibrate(predictor, cache, masked)
        if self.has_least_confidence(info):
            info.least_confidence = specks.fit_least_confidence(predictor, cache, examples)

    def evaluate(
        self, predictor: Predictor, cache: MaskCache, examples: list[MaskExample], out: Path
    ) -> dict[str, Any]:
        counted = scoring.count_pictures(predictor, cache, examples)
        results = alarm_results([picture.report for picture in counted])
        results["pictures"] = [
            scoring.picture_score(picture, has_mask=example.has_mask)
            for example, picture in zip(examples, counted)
        ]
        counts = [picture.counts for example, picture in zip(examples, counted) if example.has_mask]
        if counts:
            masked = [example for example in examples if example.has_mask]
            results |= self._mask_results(predictor, cache, masked, counts=counts, out=out)
        return results

    def _mask_results(
        self,
        predictor: Predictor,
        cache: MaskCache,
        examples: list[MaskExample],
        *,
        counts: list[mask_scores.MaskCounts],
        out: Path,
    ) -> dict[str, Any]:
        photos = shown.choose(examples)
        if processes().is_main_process:
            plot_reliability(mask_scores.total_calibration(counts), out / _RELIABILITY)
            if photos:
                gallery.draw(predictor, cache, photos).save(out / shown.GALLERY)
        return {
            "metrics": mask_scores.summarise(counts),
            "per_class": tables.masks_by_class(counts, predictor.info.classes),
            "per_source": tables.masks_by_source(counts, [example.source for example in examples]),
            "parameters": predictor.parameter_count(),
            "flops_per_crop": predictor.flops_per_input(),
            "shown": shown.licences(photos),
        }

    def predict(self, predictor: Predictor, request: PredictionRequest) -> Findings:
        return mask_photos(predictor, request)

    def has_least_confidence(self, info: ModelInfo) -> bool:
        return any(map(is_crack, info.classes))

    def answer(self, predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
        return segmented(predictor, pictures)

    def prelabel(
        self, predictor: Predictor, pictures: Iterable[NamedPicture]
    ) -> Iterator[Prelabel]:
        for answer in segmented(predictor, pictures):
            assert answer.mask is not None and answer.confidence is not None
            yield mask_prelabel(answer.name, mask=answer.mask, confidence=answer.confidence)

    def crack_finder(self, checkpoint: Checkpoint) -> CrackFinder | None:
        if not any(map(is_crack, checkpoint.info.classes)):
            return None
        predictor = self.predictor(checkpoint)
        least_confidence = predictor.info.least_confidence or 0

        def find(pixels: np.ndarray) -> CrackMasks:
            masks = CrackMasks(*np.zeros((2, *pixels.shape[:2]), np.uint8))
            for crack in all_cracks(predictor, pixels):
                masks.with_specks.flat[crack.places] = 1
                masks.sure.flat[crack.places] = crack.confidence >= least_confidence
            return masks

        return find

    def whole_model(self, module: torch.nn.Module, info: ModelInfo) -> WholeSegmenter:
        return WholeSegmenter(module, info)

    def card_fields(self, info: ModelInfo) -> CardFields:
        library = self.preset(info.architecture).library
        return CardFields(
            title="segmentation",
            pipeline_tag="image-segmentation",
            library=library,
            usage=_usage(library),
            usage_note=_usage_note(info),
            costs=shown.costs(info.results, of_one="crop"),
            pictures=_pictures(info.results),
            limits=[
                "Widths are only as exact as the masks that it learned from. Shrinking a photo"
                " hides thin cracks."
            ],
        )


def _usage(library: str) -> str:
    usage = 'import structdamage\n\nstructdamage.predict("$location", "photos", out="masks")'
    if library == SMP:
        usage += '\n# or: segmentation_models_pytorch.from_pretrained("$location")'
    return usage


def _usage_note(info: ModelInfo) -> str:
    return (
        f"Input is RGB from 0 to 1 at its own resolution, normalised with mean {info.mean} and"
        f" deviation {info.std}. Output 0 is background. {_decision(info)}{_speck_rule(info)}"
    )


def _speck_rule(info: ModelInfo) -> str:
    if info.least_confidence is None:
        return ""
    return (
        f" The scores below are without the cracks whose confidence is under"
        f" {info.least_confidence}, which `predict` leaves out too."
    )


def _decision(info: ModelInfo) -> str:
    scaling = f"Divide the logits by the temperature {info.temperature:.4f} before the softmax"
    if info.threshold:
        return (
            f"{scaling}, and mark pixels above {info.threshold:.4f}; both were set on validation"
            " data."
        )
    if info.temperature != 1:  # which no fit gives exactly
        return f"{scaling}; it was set on validation data."
    return "Take the highest output. There was no validation data, so it is not calibrated."


def _pictures(results: dict[str, Any]) -> list[CardPicture]:
    if "per_class" not in results:  # the test had no mask
        return []
    photos = shown.card_pictures(results, caption="Photo, label and prediction")
    return [CardPicture(file=_RELIABILITY, caption="Reliability"), *photos]


TASK = Segment()
