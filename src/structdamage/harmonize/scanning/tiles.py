"""Cut a photo and its annotations into tiles, each with a class of its own, as NCCD-PF did."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from structdamage.harmonize.annotations import geometry
from structdamage.harmonize.annotations.labels import verdict
from structdamage.harmonize.records import Box, Labels
from structdamage.imaging.encode import decode_png, encode_png
from structdamage.imaging.turns import Size
from structdamage.taxonomy import BACKGROUND, IGNORE


class Tile(NamedTuple):
    suffix: str  # of its id
    png: bytes
    labels: Labels | None


def cut(pixels: np.ndarray, labels: Labels | None, side: int) -> Iterator[Tile]:
    """The last tile of a row overlaps the one before, so that no crack is cut off."""
    mask = decode_png(labels.mask) if labels and labels.mask else None
    for top in _starts(pixels.shape[0], side):
        for left in _starts(pixels.shape[1], side):
            window = np.s_[top : top + side, left : left + side]
            height, width = pixels[window].shape[:2]
            tile_labels = None
            if labels:
                tile_mask = None if mask is None else mask[window]
                tile_labels = _labels_within(labels, tile_mask, (left, top), (width, height))
            yield Tile(f"#x={left},y={top}", encode_png(pixels[window]), tile_labels)


def _starts(length: int, side: int) -> list[int]:
    last = max(0, length - side)
    return [*range(0, last, side), last]


def _labels_within(
    labels: Labels, mask: np.ndarray | None, corner_xy: tuple[int, int], size_wh: Size
) -> Labels | None:
    if mask is None and labels.boxes is None:
        # A sound photo has only sound tiles, but a cracked one does not tell which are cracked.
        return None if labels.damaged else labels
    boxes = None
    if labels.boxes is not None:
        moved = [_box_within(box, corner_xy, size_wh) for box in labels.boxes]
        boxes = [box for box in moved if box]
    if mask is None:
        present = {box.category for box in boxes or ()}
    else:
        present = set(np.unique(mask).tolist())
    types = tuple(sorted(present - {BACKGROUND, IGNORE}))
    return msgspec.structs.replace(
        labels,
        damaged=verdict(types, absence_counts=present != {IGNORE}),
        has_class=False,
        types=types,
        source_labels=labels.source_labels if types else (),
        boxes=boxes,
        mask=None if mask is None else encode_png(mask),
    )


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
