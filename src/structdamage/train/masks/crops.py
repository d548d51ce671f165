"""Crops at the picture's own resolution, since shrinking destroys thin cracks."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.taxonomy import IGNORE
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import Lesson, MaskExample

# In place of a class number: some of these pixels are damage, but nobody drew which.
SOMEWHERE = 254
_ON_OBJECT_SHARE = 0.7  # of the crops of masks; cracks cover about 2% of a picture
_ZOOM = 1.5  # at most, in or out


class Cropper(NamedTuple):
    """Its crops hold red, green, blue and the class number, so that those are flipped together."""

    cache: MaskCache
    classes: Sequence[str]
    side_px: int

    def crop(self, example: MaskExample, rng: np.random.Generator) -> np.ndarray:
        lesson = example.lesson(self.classes)
        if lesson is Lesson.MASK:
            return self._filled(self._of_a_mask(example, side_px=self.side_px, rng=rng))
        if lesson is Lesson.TILE:
            return self._filled(self._whole_tile(example))
        return self._filled(self._of_a_photo(example, rng))

    def warped(
        self, example: MaskExample, rng: np.random.Generator, *, may_turn: bool
    ) -> np.ndarray:
        """A crop of a mask, zoomed and turned."""
        zoom = _ZOOM ** rng.uniform(-1, 1)
        square = self._of_a_mask(example, side_px=round(1.2 * self.side_px / zoom), rng=rng)
        middle_xy = np.array(square.shape[1::-1]) / 2
        degrees = rng.uniform(-45, 45) if may_turn else 0
        matrix = cv2.getRotationMatrix2D(tuple(middle_xy), degrees, zoom)
        matrix[:, 2] += self.side_px / 2 - middle_xy
        size = (self.side_px, self.side_px)
        # Cubic, since a blurred crop would look like no photo that the model will meet.
        crop = cv2.warpAffine(
            square, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        crop[..., 3] = cv2.warpAffine(
            square[..., 3], matrix, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT
        )
        return crop

    def _of_a_mask(
        self, example: MaskExample, *, side_px: int, rng: np.random.Generator
    ) -> np.ndarray:
        room_yx = _room_yx(example, side_px)
        top, left = rng.integers(room_yx + 1)
        if rng.random() < _ON_OBJECT_SHARE:
            anchor = rng.choice(self.cache.anchors(example))
            top, left = (anchor - rng.integers(side_px, size=2)).clip(0, room_yx)
        return self.cache.square(example, top=top, left=left, side_px=side_px)

    def _of_a_photo(self, example: MaskExample, rng: np.random.Generator) -> np.ndarray:
        """Half of those with boxes lie around the middle of one, which is sure to hold damage."""
        pixels, truth = self.cache.whole(example)
        side_px = self.side_px
        room_yx = _room_yx(example, side_px)
        top, left = rng.integers(room_yx + 1)
        boxes = example.boxes_of(self.classes)
        if boxes and rng.random() < 0.5:
            x, y, width, height = boxes[rng.integers(len(boxes))].xywh_px
            truth[int(y) : int(y + height) + 1, int(x) : int(x + width) + 1] = SOMEWHERE
            middle_yx = np.array([y + height / 2, x + width / 2])
            corner = middle_yx - side_px * rng.uniform(0.3, 0.7, size=2)
            top, left = corner.astype(int).clip(0, room_yx)
        window = np.s_[top : top + side_px, left : left + side_px]
        return np.dstack([pixels[window], truth[window]])

    def _whole_tile(self, example: MaskExample) -> np.ndarray:
        """Shrunk if it must be, since any part that was cut off could hold the damage."""
        pixels, _ = self.cache.whole(example)
        height, width = pixels.shape[:2]
        scale = self.side_px / max(height, width)
        if scale < 1:
            size_wh = (max(1, round(width * scale)), max(1, round(height * scale)))
            pixels = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
        return np.dstack([pixels, np.full(pixels.shape[:2], SOMEWHERE, np.uint8)])

    def _filled(self, square: np.ndarray) -> np.ndarray:
        """A small picture is mirrored to fill the crop, and nothing is learned from the filling."""
        height, width = square.shape[:2]
        crop = cv2.copyMakeBorder(
            square,
            top=0,
            bottom=self.side_px - height,
            left=0,
            right=self.side_px - width,
            borderType=cv2.BORDER_REFLECT,
        )
        crop[height:, :, 3] = IGNORE
        crop[:, width:, 3] = IGNORE
        return crop


def _room_yx(example: MaskExample, side_px: int) -> np.ndarray:
    """How far a crop can move within the picture."""
    return np.maximum(0, np.array([example.height, example.width]) - side_px)
