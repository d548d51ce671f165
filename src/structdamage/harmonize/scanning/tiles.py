"""Cut a photo and its annotations into tiles, each with a class of its own, as NCCD-PF did."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from structdamage.builders.sample import Note, Shape
from structdamage.builders.vocabulary import LabelMap
from structdamage.dataset.source import Source
from structdamage.harmonize.annotations import geometry
from structdamage.harmonize.annotations.frames import Frame, frame_of, in_pixels, upright_box
from structdamage.harmonize.annotations.labels import verdict
from structdamage.harmonize.records import Box, Labels
from structdamage.imaging.decode import Luma
from structdamage.imaging.encode import decode_png, encode_png
from structdamage.imaging.turns import Size
from structdamage.taxonomy import BACKGROUND, CLASSES, IDS, IGNORE, IGNORED, are_alike

_NARROWEST_PX = 32
_TIGHT_PX = 2  # a box this close to the mask's pixels on each side says no more than they do


class Tile(NamedTuple):
    suffix: str  # of its id
    xywh: tuple[int, int, int, int]
    labels: Labels | None


def cut(
    size_wh: Size,
    labels: Labels | None,
    side: int,
    doubts: Sequence[Box] = (),
    *,
    may_overlap: bool = True,
) -> Iterator[Tile]:
    """No tile that touches one of the `doubts` is called undamaged."""
    photo = _PhotoLabels(labels, doubts) if labels else None
    for top, height in spans(size_wh[1], side, may_overlap=may_overlap):
        for left, width in spans(size_wh[0], side, may_overlap=may_overlap):
            tile_labels = photo.within((left, top), (width, height)) if photo else None
            yield Tile(f"#x={left},y={top}", (left, top, width, height), tile_labels)


def spans(length: int, side: int, *, may_overlap: bool) -> list[tuple[int, int]]:
    """The start and the length of each tile along one axis. They leave nothing out.

    The last overlaps the one before, or else is smaller. A sliver goes to the tile beside it.
    """
    if may_overlap:
        last = max(0, length - side)
        return [(start, min(side, length)) for start in [*range(0, last, side), last]]
    starts = [0, *range(side, length - min(side, _NARROWEST_PX) + 1, side)]
    return [(start, end - start) for start, end in pairwise([*starts, length])]


def doubtful_places(notes: Iterable[Note], source: Source, luma: Luma) -> list[Box]:
    """Where something was drawn that a photo's labels leave out: it is ignored, or has no area."""
    label_map = LabelMap(source)
    places = []
    for note in notes:
        annotation = note.load()
        if not annotation.shapes:
            continue
        frame = frame_of(annotation.size_wh, luma, source)
        for shape in annotation.shapes:
            if annotation.relative:
                shape = in_pixels(shape, frame.size_wh)
            box = upright_box(shape, frame, repairs=[])
            if box is None:
                places += _around(shape, frame)
            elif label_map.get(shape.label) == IGNORED:
                places.append(box)
    return places


def _around(shape: Shape, frame: Frame) -> list[Box]:
    """A shape without area, such as the box of a hairline, widened by a pixel."""
    points = [*(shape.box or ()), *(value for ring in shape.polygons for value in ring)]
    if not any(points):  # zeros are how some tools write "no object"
        return []
    left, top, right, bottom = geometry.bounds(frame.to_upright(points))
    bbox = geometry.as_bbox((left - 1, top - 1, right + 1, bottom + 1))
    return [Box(bbox=bbox, area=0, category=IGNORE, source_label=shape.label)]


class _PhotoLabels:
    """A photo's labels, and what they say of each part of it."""

    def __init__(self, labels: Labels, doubts: Sequence[Box]) -> None:
        self._labels = labels
        self._mask = decode_png(labels.mask) if labels.mask else None
        self._doubts = list(doubts)
        self._plain_boxes: list[Box] = []
        self._outlined_boxes: list[Box] = []  # the mask shows where in them the object is
        for box in labels.boxes or ():
            outline = None if self._mask is None or box.polygons else _outline_in(box, self._mask)
            if outline is None:
                self._plain_boxes.append(box)
                continue
            self._outlined_boxes.append(box)
            if not _is_tight(box, outline):
                self._doubts.append(box)  # the rest of it may hold more of the object
        placed = {box.category for box in labels.boxes or ()} | (_values_in(self._mask) - {IGNORE})
        # A class folder may name damage that nothing drawn shows, so it could be in any tile.
        self._has_unplaced_damage = not all(
            _is_placed(class_id, placed) for class_id in labels.types
        )

    def within(self, corner_xy: tuple[int, int], size_wh: Size) -> Labels | None:
        labels = self._labels
        if self._mask is None and labels.boxes is None:
            # A sound photo has only sound tiles, but a cracked one does not tell which are cracked.
            return None if labels.damaged else labels
        mask = None if self._mask is None else _part_of(self._mask, (*corner_xy, *size_wh))
        boxes = _boxes_within(self._plain_boxes, corner_xy, size_wh)
        is_open = self._has_unplaced_damage or any(_boxes_within(self._doubts, corner_xy, size_wh))
        # The box of a slanting crack reaches into tiles that the crack itself does not.
        for box in _boxes_within(self._outlined_boxes, corner_xy, size_wh):
            assert mask is not None
            if _outline_in(box, mask):
                boxes.append(box)
            elif _part_of(mask, box.bbox).any():
                is_open = True  # another class may be painted over it

        present = {box.category for box in boxes} | _values_in(mask)
        types = tuple(sorted(present - {BACKGROUND, IGNORE}))
        is_open = is_open or IGNORE in present
        is_called_sound = labels.has_class and labels.damaged is False
        return msgspec.structs.replace(
            labels,
            damaged=verdict(types, absence_counts=is_called_sound or not is_open),
            has_class=False,
            types=types,
            source_labels=labels.source_labels if types else (),
            boxes=None if labels.boxes is None else boxes,
            mask=None if mask is None else encode_png(mask),
        )


def _outline_in(box: Box, mask: np.ndarray) -> geometry.Corners | None:
    """The bounds of the mask's pixels of the box's class, counted from the box's corner."""
    inside = _part_of(mask, box.bbox)
    alike = [value for value in _values_in(inside) - {IGNORE} if are_alike(value, box.category)]
    if not alike:
        return None
    x, y, width, height = cv2.boundingRect(np.isin(inside, alike).view(np.uint8))
    return x, y, x + width, y + height


def _is_tight(box: Box, outline: geometry.Corners) -> bool:
    left, top, right, bottom = outline
    _, _, width, height = box.bbox
    return max(left, top, width - right, height - bottom) <= _TIGHT_PX


def _is_placed(class_id: int, placed: set[int]) -> bool:
    """Whether what is drawn accounts for a class of the photo."""
    if CLASSES[class_id].is_damage is False:
        return True  # it decides nothing
    if class_id == IDS["damage"]:
        return any(CLASSES[other].is_damage for other in placed)
    return any(are_alike(class_id, other) for other in placed)


def _values_in(mask: np.ndarray | None) -> set[int]:
    return set() if mask is None else set(np.unique(mask).tolist())


def _part_of(mask: np.ndarray, bbox: tuple[float, float, float, float]) -> np.ndarray:
    x, y, width, height = bbox
    return mask[int(y) : math.ceil(y + height), int(x) : math.ceil(x + width)]


def _boxes_within(boxes: list[Box], corner_xy: tuple[int, int], size_wh: Size) -> list[Box]:
    parts = [_box_within(box, corner_xy, size_wh) for box in boxes]
    return [part for part in parts if part]


def _box_within(box: Box, corner_xy: tuple[int, int], size_wh: Size) -> Box | None:
    x, y, width, height = box.bbox
    x -= corner_xy[0]
    y -= corner_xy[1]
    bbox = geometry.as_bbox(geometry.clip_corners((x, y, x + width, y + height), size_wh))
    if bbox[2] <= 0 or bbox[3] <= 0:
        return None
    if not box.polygons:
        return msgspec.structs.replace(box, bbox=bbox, area=bbox[2] * bbox[3])

    shifted = [(np.reshape(ring, (-1, 2)) - corner_xy).ravel().tolist() for ring in box.polygons]
    rings = geometry.clip_polygons(shifted, size_wh)
    area = sum(map(geometry.polygon_area, rings))
    if not area:
        return None
    bbox = geometry.as_bbox(geometry.bounds([value for ring in rings for value in ring]))
    return msgspec.structs.replace(box, bbox=bbox, area=area, polygons=rings)
