"""Training crops, at the picture's own resolution, since shrinking destroys thin cracks."""

from collections.abc import Sequence

import cv2
import numpy as np

from structdamage.models.info import ModelInfo
from structdamage.models.inputs import as_floats, normalise
from structdamage.taxonomy import IDS, IGNORE, without_direction
from structdamage.train import augment
from structdamage.train.feed import Arrays, Batch
from structdamage.train.masks.cache import MaskCache, MaskExample

_ON_OBJECT_SHARE = 0.7  # of the crops; cracks cover about 2% of a picture


class CropBatches:
    """Each source comes up equally often, or the largest would impose its style of drawing."""

    def __init__(self, cache: MaskCache, examples: list[MaskExample], info: ModelInfo) -> None:
        self._cache = cache
        self._examples = examples
        self._info = info
        class_ids = [IDS[name] for name in info.classes]
        self._may_turn = all(without_direction(class_id) == class_id for class_id in class_ids)
        sources = sorted({example.source for example in examples})
        self.strata = [sources.index(example.source) for example in examples]
        crop_area_px = info.image_size**2
        self.epoch_size = sum(
            max(1, example.width * example.height // crop_area_px) for example in examples
        )

    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        examples = [self._examples[position] for position in positions]
        return random_crops(self._cache, examples, info=self._info, rng=rng)

    def augmented(self, batch: Batch) -> Batch:
        crops = augment.flip(batch["crops"], may_turn=self._may_turn)
        pictures = augment.recolour(as_floats(crops[..., :3]))
        return {
            "pictures": normalise(pictures, self._info.mean, self._info.std),
            "truth": crops[..., 3],
            "known": batch["known"],
        }


def random_crops(
    cache: MaskCache, examples: Sequence[MaskExample], *, info: ModelInfo, rng: np.random.Generator
) -> Arrays:
    """One of each example.

    "crops" holds red, green, blue and the class number, so that they are flipped together.
    "known" tells which classes each mask was drawn for.
    """
    side_px = info.image_size
    crops = np.empty((len(examples), side_px, side_px, 4), np.uint8)
    for example, crop in zip(examples, crops):
        top, left = _random_corner(cache, example, side_px=side_px, rng=rng)
        square = cache.square(example, top=top, left=left, side_px=side_px)
        # A small picture is mirrored to fill the crop, and nothing is learned from the filling.
        height, width = square.shape[:2]
        crop[:] = cv2.copyMakeBorder(
            square,
            top=0,
            bottom=side_px - height,
            left=0,
            right=side_px - width,
            borderType=cv2.BORDER_REFLECT,
        )
        crop[height:, :, 3] = IGNORE
        crop[:, width:, 3] = IGNORE
    known = np.array([example.drawn_for(info.classes) for example in examples])
    return {"crops": crops, "known": known}


def _random_corner(
    cache: MaskCache, example: MaskExample, *, side_px: int, rng: np.random.Generator
) -> np.ndarray:
    """The top and the left of a crop."""
    room_yx = np.maximum(0, np.array([example.height, example.width]) - side_px)
    anywhere = rng.integers(room_yx + 1)
    if rng.random() >= _ON_OBJECT_SHARE:
        return anywhere
    anchor = rng.choice(cache.anchors(example))
    place_in_crop = rng.integers(side_px, size=2)
    return (anchor - place_in_crop).clip(0, room_yx)
