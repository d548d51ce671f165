"""Cut a photo and its annotations into tiles, each with a class of its own, as NCCD-PF did."""

from collections.abc import Iterator

import msgspec
import numpy as np

from structdamage.harmonize.annotations import geometry
from structdamage.harmonize.annotations.labels import verdict
from structdamage.harmonize.records import Box, Labels
from structdamage.imaging.encode import decode_png, encode_png
from structdamage.taxonomy import BACKGROUND, IGNORE


def cut(
    pixels: np.ndarray, labels: Labels | None, side: int
) -> Iterator[tuple[str, bytes, Labels | None]]:
    """Name, PNG and labels of each tile. The last of a row overlaps, so no crack is cut off."""
    mask = decode_png(labels.mask) if labels and labels.mask else None
    for top in _starts(pixels.shape[0], side):
        for left in _starts(pixels.shape[1], side):
            window = np.s_[top : top + side, left : left + side]
            part = None if mask is None else mask[window]
            size = pixels[window].shape[1], pixels[window].shape[0]
            own = labels and _labels_within(labels, part, (left, top), size)
            yield f"#x={left},y={top}", encode_png(pixels[window]), own


def _starts(length: int, side: int) -> list[int]:
    last = max(0, length - side)
    return [*range(0, last, side), last]


def _labels_within(
    labels: Labels, mask: np.ndarray | None, corner: tuple[int, int], size: tuple[int, int]
) -> Labels | None:
    if mask is None and labels.boxes is None:
        # A sound photo has only sound tiles, but a cracked one does not tell which are cracked.
        return None if labels.damaged else labels
    moved = (_box_within(box, corner, size) for box in labels.boxes or ())
    boxes = None if labels.boxes is None else list(filter(None, moved))
    found = {box.category for box in boxes or ()} if mask is None else set(np.unique(mask).tolist())
    types = tuple(sorted(found - {BACKGROUND, IGNORE}))
    return msgspec.structs.replace(
        labels,
        damaged=verdict(types, found != {IGNORE}),
        has_class=False,
        types=types,
        source_labels=labels.source_labels if types else (),
        boxes=boxes,
        mask=None if mask is None else encode_png(mask),
    )


def _box_within(box: Box, corner: tuple[int, int], size: tuple[int, int]) -> Box | None:
    x, y, width, height = box.bbox
    x, y = x - corner[0], y - corner[1]
    bbox = geometry.as_bbox(geometry.clip_corners((x, y, x + width, y + height), size))
    if bbox[2] <= 0 or bbox[3] <= 0:
        return None
    if not box.polygons:
        return Box(bbox, bbox[2] * bbox[3], box.category, box.source_label)
    shifted = ((np.reshape(ring, (-1, 2)) - corner).ravel().tolist() for ring in box.polygons)
    rings = list(filter(None, (geometry.clip_polygon(ring, size) for ring in shifted)))
    if not (area := sum(map(geometry.polygon_area, rings))):
        return None
    bbox = geometry.as_bbox(geometry.bounds([value for ring in rings for value in ring]))
    return Box(bbox, area, box.category, box.source_label, rings)
