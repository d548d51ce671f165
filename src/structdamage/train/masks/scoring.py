"""Run a segmenter on labelled examples, and count what it gets right."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch

from structdamage.ahead import ahead
from structdamage.imaging.encode import encode_png
from structdamage.inference.masks import (
    Decision,
    decide_pixels,
    fold_unknown,
    is_crack,
    taxonomy_ids,
    without_specks,
)
from structdamage.inference.tiles import logit_bands
from structdamage.metrics import mask_scores
from structdamage.metrics.alarms import Report
from structdamage.metrics.mask_scores import MaskCounts
from structdamage.models.hardware import helper_threads, shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.suspects.entries import Prediction, Reason
from structdamage.train.examples import in_fixed_shuffle
from structdamage.train.masks.cache import MaskCache, MaskedPicture
from structdamage.train.masks.crops import Cropper
from structdamage.train.masks.rows import Lesson, MaskExample
from structdamage.train.picture_scores import PictureScore

_VALIDATION_CROPS = 128
_VALIDATION_BATCH_SIZE = 8
_SOUND_PER_BATCH = 2
_Inferred = tuple[MaskExample, np.ndarray, Decision]  # with its truth


class CountedPicture(NamedTuple):
    counts: MaskCounts
    mask_png: bytes  # the prediction that was counted, in taxonomy ids
    report: Report


def iou_on_crops(predictor: Predictor, cache: MaskCache, examples: list[MaskExample]) -> float:
    """The mean over the classes but background, on crops that are the same every time.

    Some are of sound pictures, so that false alarms lower it.
    """
    info = predictor.info
    cropper = Cropper(cache, info.classes, info.image_size)
    examples = in_fixed_shuffle(examples)
    masked = [example for example in examples if example.has_mask]
    sound = [example for example in examples if example.lesson(info.classes) is Lesson.SOUND]

    def confusion(start: int) -> np.ndarray:
        chosen = []
        for number in range(start, start + _VALIDATION_BATCH_SIZE):
            rows = sound if sound and number - start < _SOUND_PER_BATCH else masked
            chosen.append(rows[number % len(rows)])
        rng = np.random.default_rng(start)
        crops = np.stack([cropper.crop(example, rng) for example in chosen])
        known = torch.tensor([example.known(info.classes) for example in chosen])
        logits = fold_unknown(predictor.logits(torch.from_numpy(crops)[..., :3]).cpu(), known)
        return mask_scores.pixel_confusion(
            predicted=logits.argmax(dim=1).byte().numpy(),
            truth=crops[..., 3],
            class_count=len(info.classes) + 1,
        )

    def work(starts: Sequence[int]) -> list[np.ndarray]:
        return [confusion(start) for start in starts]

    if not masked:
        return 0.0
    crop_count = min(_VALIDATION_CROPS, _VALIDATION_BATCH_SIZE * len(masked))
    matrices = shared_out(range(0, crop_count, _VALIDATION_BATCH_SIZE), work)
    class_ious = mask_scores.class_ious(np.sum(matrices, axis=0))
    ious = [iou for iou in class_ious[1:] if iou is not None]
    return float(np.mean(ious)) if ious else 0.0


def count_pictures(
    predictor: Predictor,
    cache: MaskCache,
    examples: Sequence[MaskExample],
    longest_px: int | None = None,
) -> list[CountedPicture]:
    """With `longest_px`, the model sees pictures shrunk to that side; the masks stay whole."""
    info = predictor.info
    is_thin = _thin_outputs(info.classes)
    class_ids = taxonomy_ids(info.classes)

    def infer(example: MaskExample, picture: MaskedPicture) -> _Inferred:
        bands = _full_size_logits(predictor, picture.pixels, longest_px)
        return example, picture.truth, decide_pixels(bands, info, example.known(info.classes))

    def count(inferred: _Inferred) -> CountedPicture:
        example, truth, decision = inferred
        without_specks(decision, info)
        counts = mask_scores.count(
            predicted=decision.class_numbers,
            confidence=decision.confidence,
            truth=truth,
            is_thin=is_thin,
        )
        mask = cv2.LUT(decision.class_numbers, class_ids)
        is_drawn = bool(counts.confusion[1:].any())
        report = Report(
            source=example.source,
            is_damaged=is_drawn or example.lesson(info.classes) in (Lesson.TILE, Lesson.BOXES),
            is_reported=bool(counts.confusion[:, 1:].any() if example.has_mask else mask.any()),
        )
        return CountedPicture(counts=counts, mask_png=encode_png(mask), report=report)

    def work(share: Sequence[MaskExample]) -> list[CountedPicture]:
        pictures = ahead(cache.whole, share, threads=helper_threads())
        counted = ahead(count, map(infer, share, pictures), threads=helper_threads())
        return list(track(counted, "Evaluating", len(share)))

    return shared_out(examples, work)


def picture_score(counted: CountedPicture, *, has_mask: bool) -> PictureScore:
    """Its IoU. Of pictures with the same one, that with more wrong pixels is the worse."""
    line = mask_scores.of_one_picture(counted.counts)
    prediction = Prediction(mask_png=counted.mask_png)
    if counted.report.is_damaged and not has_mask:  # only whether anything was found can be told
        is_found = counted.report.is_reported
        del line["iou"]
        return PictureScore(
            score=float(is_found),
            columns=dict.fromkeys(line),
            reason=Reason("found" if is_found else "missed", detail="it has no mask"),
            prediction=prediction,
        )
    true_px = line["true_px"]
    predicted_px = line["predicted_px"]
    if not line["wrong_px"]:
        verdict = "right"
    elif not true_px:
        verdict = "false alarm"
    elif not predicted_px:
        verdict = "missed"
    else:
        verdict = "outline differs"
    return PictureScore(
        score=line.pop("iou"),
        tie_break=-line["wrong_px"],
        columns=line,
        reason=Reason(verdict, detail=f"{true_px:,} pixels labelled, {predicted_px:,} predicted"),
        prediction=prediction,
    )


def _thin_outputs(classes: Sequence[str]) -> list[bool]:
    """The line metrics are for cracks, or for every class of a model that has no cracks."""
    is_thin = [is_crack(name) for name in classes]
    if not any(is_thin):
        is_thin = [True for _ in classes]
    return [False, *is_thin]  # background first


def _full_size_logits(
    predictor: Predictor, pixels: np.ndarray, longest_px: int | None
) -> Iterable[torch.Tensor]:
    """In bands, from the top down."""
    size_hw = pixels.shape[:2]
    if not longest_px or max(size_hw) <= longest_px:
        return logit_bands(predictor, pixels)
    scale = longest_px / max(size_hw)
    shrunk = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    logits = torch.cat(list(logit_bands(predictor, shrunk)), dim=1)
    enlarged = torch.nn.functional.interpolate(logits[None], size_hw, mode="bilinear")
    return [enlarged[0]]
