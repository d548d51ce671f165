"""Pictures and their masks at full size, from which any band of rows can be read."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from structdamage.dataset.reader import Dataset
from structdamage.imaging.decode import decode_rgb
from structdamage.taxonomy import CLASSES, IDS, IGNORE, OTHER, is_a
from structdamage.train.decoders import ANCHORS, COORDINATE, FILE_LENGTH, whole_with_mask
from structdamage.train.masks.rows import Lesson, MaskExample
from structdamage.train.packs import Layout
from structdamage.train.pixels import PixelCache

_ANCHORS_BYTES = ANCHORS * 2 * COORDINATE.itemsize
_CHANNELS = 4
_BOX_MARGIN_PX = 12  # boxes are drawn roughly, and a crack runs on beyond its own


class MaskedPicture(NamedTuple):
    pixels: np.ndarray
    truth: np.ndarray  # the model's class numbers, or IGNORE


def class_numbers(classes: Sequence[str]) -> np.ndarray:
    """A table from a mask's taxonomy ids to a model's outputs, where 0 is background."""
    learned_ids = [IDS[name] for name in classes]
    table = np.full(256, IGNORE, np.uint8)
    for drawn_id in range(len(CLASSES)):
        table[drawn_id] = _class_number(drawn_id, learned_ids)
    return table


def _class_number(drawn_id: int, learned_ids: list[int]) -> int:
    if drawn_id in learned_ids:
        return 1 + learned_ids.index(drawn_id)
    for number, learned_id in enumerate(learned_ids, start=1):
        if is_a(drawn_id, learned_id):
            return number
    # A plain crack may be any kind of crack, and unnamed damage anything at all.
    is_coarser = any(is_a(learned_id, drawn_id) for learned_id in learned_ids)
    if is_coarser or drawn_id in (OTHER, IDS["damage"]):
        return IGNORE
    return 0


class MaskCache(PixelCache):
    def __init__(
        self, dataset: Dataset, examples: Iterable[MaskExample], classes: Sequence[str]
    ) -> None:
        """The files do not depend on `classes`; masks are numbered by them as they are read."""
        layout = Layout(columns=["image", "mask"], decode=whole_with_mask)
        super().__init__(dataset, examples, layout)
        self._classes = classes
        self._class_numbers = class_numbers(classes)

    def anchors(self, example: MaskExample) -> np.ndarray:
        """(y, x) points on objects, or anywhere if the mask is empty."""
        with self.open(example) as file:
            return np.frombuffer(file.read(_ANCHORS_BYTES), COORDINATE).reshape(ANCHORS, 2)

    def whole(self, example: MaskExample) -> MaskedPicture:
        if not example.has_mask:
            return MaskedPicture(pixels=self._decoded(example), truth=self._outside_boxes(example))
        side_px = max(example.width, example.height)
        picture = self.square(example, top=0, left=0, side_px=side_px)
        return MaskedPicture(pixels=picture[..., :3], truth=picture[..., 3].copy())

    def square(self, example: MaskExample, *, top: int, left: int, side_px: int) -> np.ndarray:
        """Red, green, blue and the class number, of as much of this square as the picture has."""
        height = min(side_px, example.height - top)
        band = np.empty((height, example.width, _CHANNELS), np.uint8)
        with self.open(example) as file:
            file.seek(_ANCHORS_BYTES + top * example.width * _CHANNELS, os.SEEK_CUR)
            file.readinto(band.data)
        square = band[:, left : left + side_px]
        square[..., 3] = self._class_numbers[square[..., 3]]
        return square

    def _decoded(self, example: MaskExample) -> np.ndarray:
        with self.open(example) as file:
            (length,) = np.frombuffer(file.read(FILE_LENGTH.itemsize), FILE_LENGTH)
            return decode_rgb(file.read(length))

    def _outside_boxes(self, example: MaskExample) -> np.ndarray:
        """Background where the labels rule the classes out, and IGNORE where they do not."""
        size_hw = (example.height, example.width)
        if example.lesson(self._classes) is Lesson.TILE:
            return np.full(size_hw, IGNORE, np.uint8)
        truth = np.zeros(size_hw, np.uint8)
        for (x, y, width, height), class_id, _ in example.boxes:
            if CLASSES[class_id].is_damage is not False:
                top, left = (max(0, int(edge) - _BOX_MARGIN_PX) for edge in (y, x))
                bottom, right = (int(edge) + _BOX_MARGIN_PX for edge in (y + height, x + width))
                truth[top:bottom, left:right] = IGNORE
        return truth
