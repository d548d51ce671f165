"""What a model sees in one picture, for callers that weigh its answer themselves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np
import torch

from structdamage.ahead import ahead, in_batches
from structdamage.imaging.turns import Size
from structdamage.inference.boxes import Detection, detections
from structdamage.inference.cracks import FoundCrack
from structdamage.inference.masks import Decision, decide_pixels, taxonomy_ids, without_specks
from structdamage.inference.tiles import logit_bands
from structdamage.models.hardware import helper_threads
from structdamage.models.network import Predictor
from structdamage.models.squash import squashed


class NamedPicture(NamedTuple):
    name: str
    pixels: np.ndarray  # upright RGB
    full_size_wh: Size | None = None  # if the pixels are reduced

    @property
    def size_wh(self) -> Size:
        height, width = self.pixels.shape[:2]
        return self.full_size_wh or (width, height)


@dataclass(frozen=True, kw_only=True)
class Answer:
    picture: NamedPicture
    # Of a classifier
    probabilities: dict[str, float] = field(default_factory=dict)  # by class, in the model's order
    # Of a detector: down to the faintest
    boxes: list[Detection] = field(default_factory=list)
    # Of a segmenter, for each pixel
    mask: np.ndarray | None = None  # taxonomy ids
    foreground: np.ndarray | None = None  # the calibrated probability that it is no background
    confidence: np.ndarray | None = None  # that of the class in `mask`
    cracks: list[FoundCrack] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.picture.name

    @property
    def size_wh(self) -> Size:
        return self.picture.size_wh

    def likeliest(self) -> tuple[str, float]:
        """A classifier's class, and its probability."""
        return max(self.probabilities.items(), key=lambda entry: entry[1])


def classified(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    classes = predictor.info.classes
    for batch, logits in _outputs_for_squares(predictor, pictures):
        for picture, values in zip(batch, logits.softmax(dim=1).tolist()):
            yield Answer(picture=picture, probabilities=dict(zip(classes, values)))


def detected(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    for batch, outputs in _outputs_for_squares(predictor, pictures):
        for picture, proposals in zip(batch, outputs):
            boxes = detections(proposals, info=predictor.info, size_wh=picture.size_wh)
            yield Answer(picture=picture, boxes=boxes)


def segmented(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    info = predictor.info
    class_ids = taxonomy_ids(info.classes)

    def finish(decided: tuple[NamedPicture, Decision]) -> Answer:
        picture, decision = decided
        cracks = without_specks(decision, info)
        return Answer(
            picture=picture,
            mask=cv2.LUT(decision.class_numbers, class_ids),
            foreground=decision.foreground,
            confidence=decision.confidence,
            cracks=cracks,
        )

    decided = (
        (picture, decide_pixels(logit_bands(predictor, picture.pixels), info))
        for picture in pictures
    )
    return ahead(finish, decided, threads=helper_threads())


def _outputs_for_squares(
    predictor: Predictor, pictures: Iterable[NamedPicture]
) -> Iterator[tuple[list[NamedPicture], torch.Tensor]]:
    side_px = predictor.info.image_size

    def squash(batch: list[NamedPicture]) -> tuple[list[NamedPicture], np.ndarray]:
        return batch, np.stack([squashed(picture.pixels, side_px) for picture in batch])

    batches = in_batches(pictures, predictor.batch_size(side_px**2))
    for batch, squares in ahead(squash, batches, threads=min(helper_threads(), 4)):
        yield batch, predictor.logits(torch.from_numpy(squares)).cpu()
