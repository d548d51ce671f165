"""What a model sees in one picture, for callers that weigh its answer themselves."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image

from structdamage.imaging.turns import Size
from structdamage.inference.boxes import Detection, detections
from structdamage.inference.masks import decide_picture, taxonomy_ids
from structdamage.models.network import Predictor
from structdamage.models.squash import squashed


class NamedPicture(NamedTuple):
    name: str
    pixels: np.ndarray  # upright RGB


@dataclass(frozen=True, kw_only=True)
class Answer:
    name: str  # of the picture
    size_wh: Size
    # Of a classifier
    probabilities: dict[str, float] = field(default_factory=dict)  # by class, in the model's order
    # Of a detector: down to the faintest
    boxes: list[Detection] = field(default_factory=list)
    # Of a segmenter, for each pixel
    mask: np.ndarray | None = None  # taxonomy ids
    foreground: np.ndarray | None = None  # the calibrated probability that it is no background
    confidence: np.ndarray | None = None  # that of the class in `mask`

    def likeliest(self) -> tuple[str, float]:
        """A classifier's class, and its probability."""
        return max(self.probabilities.items(), key=lambda entry: entry[1])


def classified(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    for name, size_wh, logits in _outputs_for_squares(predictor, pictures):
        probabilities = dict(zip(predictor.info.classes, logits.softmax(dim=0).tolist()))
        yield Answer(name=name, size_wh=size_wh, probabilities=probabilities)


def detected(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    for name, size_wh, proposals in _outputs_for_squares(predictor, pictures):
        boxes = detections(proposals, info=predictor.info, size_wh=size_wh)
        yield Answer(name=name, size_wh=size_wh, boxes=boxes)


def _outputs_for_squares(
    predictor: Predictor, pictures: Iterable[NamedPicture]
) -> Iterator[tuple[str, Size, torch.Tensor]]:
    side_px = predictor.info.image_size
    # Squashed as they come, so that only one picture at a time is held at full size.
    small_pictures = (
        (name, _size_wh(pixels), squashed(Image.fromarray(pixels), side_px))
        for name, pixels in pictures
    )
    while batch := list(islice(small_pictures, predictor.batch_size(side_px**2))):
        names, sizes_wh, squares = zip(*batch)
        outputs = predictor.logits(torch.from_numpy(np.stack(squares))).cpu()
        yield from zip(names, sizes_wh, outputs)


def segmented(predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
    class_ids = taxonomy_ids(predictor.info.classes)
    for name, pixels in pictures:
        decision = decide_picture(predictor, pixels)
        yield Answer(
            name=name,
            size_wh=_size_wh(pixels),
            mask=class_ids[decision.class_numbers],
            foreground=decision.foreground,
            confidence=decision.confidence,
        )


def _size_wh(pixels: np.ndarray) -> Size:
    height, width = pixels.shape[:2]
    return width, height
