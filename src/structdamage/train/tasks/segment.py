"""Segmentation: its crops, its loss, its calibration and its evaluation."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_softmax
from torch.utils.flop_counter import FlopCounterMode

from structdamage.imaging.overlay import contact_sheet, fit_square
from structdamage.metrics import mask_scores
from structdamage.metrics.mask_scores import MaskCounts
from structdamage.metrics.plots import plot_reliability
from structdamage.models.checkpoint import ModelInfo
from structdamage.models.hardware import processes, shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.storage import digest
from structdamage.taxonomy import CLASSES, IDS, IGNORE, OTHER, is_a, without_direction
from structdamage.train import augment
from structdamage.train.feed import Batch
from structdamage.train.losses import fold_unknown, loss_named
from structdamage.train.pixels import PixelCache
from structdamage.train.selection import Example

_ON_OBJECT = 0.7  # of the crops; cracks cover about 2% of a picture
_VALIDATION_CROPS, _CALIBRATION_PICTURES, _CALIBRATION_PIXELS = 128, 100, 20_000
_MARGINS = np.linspace(-3, 3, 13)  # the thresholds that are tried, as logits
_SHOWN, _SHOWN_SIDE = 4, 320


def class_numbers(classes: Sequence[str]) -> np.ndarray:
    """A table from a mask's taxonomy ids to a model's outputs, where 0 is background."""
    ids, table = [IDS[name] for name in classes], np.full(256, IGNORE, np.uint8)
    for own in range(len(CLASSES)):
        if kinds := [class_id for class_id in ids if is_a(own, class_id)]:
            table[own] = 1 + ids.index(own if own in kinds else kinds[0])
        # A plain crack may be any kind of crack, and unnamed damage anything at all.
        elif own not in (OTHER, IDS["damage"]) and not any(is_a(class_id, own) for class_id in ids):
            table[own] = 0
    return table


class Segment:
    def __init__(
        self, info: ModelInfo, cache: PixelCache, train: list[Example], validation: list[Example]
    ) -> None:
        self._info, self._cache, self._train = info, cache, train
        self._validation = sorted(validation, key=lambda example: digest(example.id))
        self._numbers, self._loss = class_numbers(info.classes), loss_named(str(info.recipe.loss))
        ids = [IDS[name] for name in info.classes]
        self._may_turn = all(without_direction(class_id) == class_id for class_id in ids)
        cracks = [is_a(class_id, IDS["crack"]) for class_id in ids]
        self._is_thin = [False, *(cracks if any(cracks) else [True] * len(ids))]
        # Each source equally often, or the largest would impose its style of drawing.
        sources = sorted({example.source for example in train})
        self.strata = [sources.index(example.source) for example in train]
        self.epoch_size = sum(max(1, e.width * e.height // info.image_size**2) for e in train)

    def _crops(
        self, examples: Sequence[Example], rng: np.random.Generator
    ) -> tuple[np.ndarray, ...]:
        """At the picture's own resolution, since shrinking destroys thin cracks."""
        side = self._info.image_size
        crops = np.empty((len(examples), side, side, 4), np.uint8)
        for example, crop in zip(examples, crops):
            room = np.maximum(0, np.array([example.height, example.width]) - side)
            corner = rng.integers(room + 1)
            if rng.random() < _ON_OBJECT:
                corner = (rng.choice(self._cache.marks(example)) - rng.integers(side, size=2)).clip(
                    0, room
                )
            part = self._cache.read_rows(example, corner[0], side)[:, corner[1] : corner[1] + side]
            height, width = part.shape[:2]
            crop[:] = cv2.copyMakeBorder(
                part, 0, side - height, 0, side - width, cv2.BORDER_REFLECT
            )
            crop[..., 3] = IGNORE
            crop[:height, :width, 3] = self._numbers[part[..., 3]]
        return crops, np.array([example.drawn_for(self._info.classes) for example in examples])

    def load(self, rows: list[int], rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        return self._crops([self._train[row] for row in rows], rng)

    def augmented(self, batch: Batch) -> Batch:
        crops = augment.flip(batch[0], self._may_turn)
        pictures = augment.recolour(augment.channels_last(crops[..., :3]))
        return augment.normalise(pictures, self._info.mean, self._info.std), crops[..., 3], batch[1]

    def loss(self, outputs: torch.Tensor, batch: Batch) -> torch.Tensor:
        return self._loss(outputs, batch[1], batch[2])

    def validate(self, model: torch.nn.Module) -> float | None:
        """IoU on crops that are the same every time."""
        if not self._validation:
            return None
        predictor, outputs = Predictor(model, self._info), len(self._info.classes) + 1
        count = min(_VALIDATION_CROPS, 8 * len(self._validation))

        def matrix(start: int) -> np.ndarray:
            examples = [
                self._validation[n % len(self._validation)] for n in range(start, start + 8)
            ]
            crops, known = map(
                torch.from_numpy, self._crops(examples, np.random.default_rng(start))
            )
            logits = fold_unknown(predictor.logits(crops[..., :3]).cpu(), known)
            return mask_scores.pixel_confusion(
                logits.argmax(1).byte().numpy(), crops[..., 3].numpy(), outputs
            )

        matrices = shared_out(range(0, count, 8), lambda own: list(map(matrix, own)))
        return float(
            np.mean(
                [v for v in mask_scores.class_ious(np.sum(matrices, 0))[1:] if v is not None] or 0
            )
        )

    def _picture(self, example: Example) -> tuple[np.ndarray, np.ndarray]:
        rows = self._cache.read_rows(example)
        return rows[..., :3], self._numbers[rows[..., 3]]

    def calibrate(self, model: torch.nn.Module) -> None:
        """Set the temperature, and a one-class model's threshold, from validation pictures alone."""
        predictor, is_binary = Predictor(model, self._info), len(self._info.classes) == 1

        def study(example: Example) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            pixels, truth = self._picture(example)
            whole = torch.cat([band.cpu() for _, band in predictor.bands(pixels)], 1)
            known = torch.tensor([example.drawn_for(self._info.classes)])
            logits = fold_unknown(whole[None], known)[0].numpy()
            valid, drawn, hits = truth != IGNORE, (truth == 1).view(np.uint8), []
            for margin in _MARGINS if is_binary else ():
                said = ((logits[1] - logits[0] > margin) & valid).view(np.uint8)
                both = cv2.countNonZero(said & drawn)
                tolerant = mask_scores.tolerant_hits(said, drawn)
                hits.append([tolerant, (both, tolerant[1], both, tolerant[3])])
            at = np.random.default_rng(0).integers(truth.size, size=_CALIBRATION_PIXELS)
            at = at[valid.ravel()[at]]
            return logits.reshape(len(logits), -1)[:, at], truth.ravel()[at], np.array(hits)

        if not (examples := self._validation[:_CALIBRATION_PICTURES]):
            return
        logits, truths, hits = zip(
            *shared_out(examples, lambda own: [study(e) for e in track(own, "Calibrating")])
        )
        self._info.temperature = fit_temperature(np.hstack(logits), np.hstack(truths))
        if is_binary:
            # Tolerant F1 alone would favour masks that are too thin to measure.
            f1 = [
                sum(mask_scores.precision_recall_f1(h)[2] for h in pair) for pair in np.sum(hits, 0)
            ]
            best = max(range(len(f1)), key=lambda n: (f1[n], -abs(_MARGINS[n])))
            self._info.threshold = float(expit(_MARGINS[best] / self._info.temperature))

    def count(
        self, model: torch.nn.Module, examples: list[Example], longest: int | None = None
    ) -> list[MaskCounts]:
        """With `longest`, the model sees pictures shrunk to that side; the masks stay whole."""
        predictor = Predictor(model, self._info)

        def one(example: Example) -> MaskCounts:
            pixels, truth = self._picture(example)
            if longest and (scale := longest / max(truth.shape)) < 1:
                pixels = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            bands = (logits for _, logits in predictor.bands(pixels))
            if pixels.shape[:2] != truth.shape:
                small = torch.cat(list(bands), 1)[None]
                bands = (
                    logits
                    for logits in torch.nn.functional.interpolate(
                        small, truth.shape, mode="bilinear"
                    )
                )
            known = example.drawn_for(self._info.classes)
            predicted, confidence = map(
                np.concatenate, zip(*(predictor.decide(b, known) for b in bands))
            )
            return mask_scores.count(predicted, confidence, truth, self._is_thin)

        return shared_out(
            examples, lambda own: [one(e) for e in track(own, "Evaluating", len(own))]
        )

    def evaluate(
        self, model: torch.nn.Module, examples: list[Example], out: Path
    ) -> dict[str, Any]:
        counts, by_source = self.count(model, examples), defaultdict(list)
        for example, own in zip(examples, counts):
            by_source[example.source].append(own)
        predictor, side = Predictor(model, self._info), self._info.image_size
        if processes().is_main_process:
            plot_reliability(
                np.sum([own.calibration for own in counts], 0), out / "reliability.png"
            )
        with FlopCounterMode(display=False) as flops:
            predictor.logits(torch.zeros(1, side, side, 3))
        matrix = np.sum([own.confusion for own in counts], 0)
        shown = ("iou", "f1", "tolerant_f1", "cldice")
        return {
            "metrics": mask_scores.summarise(counts),
            "per_class": {
                name: {
                    "pixels": int(row.sum()),
                    "accuracy": float(row[n] / max(row.sum(), 1)),
                    "iou": iou,
                }
                for n, (name, row, iou) in enumerate(
                    zip(["background", *self._info.classes], matrix, mask_scores.class_ious(matrix))
                )
            },
            "per_source": {
                source: {"images": len(own)}
                | {k: v for k, v in mask_scores.summarise(own).items() if k in shown}
                for source, own in sorted(by_source.items())
            },
            "parameters": sum(parameter.numel() for parameter in model.parameters()),
            "flops_per_crop": flops.get_total_flops(),
            "shown": self._draw_examples(predictor, examples, out / "examples.jpg"),
        }

    def _draw_examples(
        self, predictor: Predictor, examples: list[Example], path: Path
    ) -> dict[str, str]:
        """These go on the model's card, so only rows that may be shared. Returns their credits."""
        terms = [(e, e.shard.terms) for e in examples]
        free = sorted((e for e, own in terms if own.redistributable), key=lambda e: digest(e.id))[
            :_SHOWN
        ]
        if free and processes().is_main_process:
            ids = np.zeros(256, np.uint8)
            ids[1 : len(self._info.classes) + 1] = [IDS[name] for name in self._info.classes]
            rows = []
            for example in free:
                pixels, truth = self._picture(example)
                masks = {
                    "photo": None,
                    "label": ids[truth],
                    "model": ids[predictor.segment(pixels)],
                }
                rows.append(
                    [(fit_square(pixels, _SHOWN_SIDE, mask), name) for name, mask in masks.items()]
                )
            contact_sheet(rows, _SHOWN_SIDE).save(path)
        return {name: e.shard.terms.license for e in free for name in e.shard.sources}


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """Guo et al. 2017, for logits of shape (classes, pixels)."""

    def surprise(log_temperature: float) -> float:
        return -log_softmax(logits / np.exp(log_temperature), axis=0)[
            truth, np.arange(len(truth))
        ].mean()

    if not len(truth):
        return 1.0
    return float(np.exp(minimize_scalar(surprise, bounds=(-1.5, 3), options={"xatol": 1e-2}).x))
