"""Masks as COCO run lengths, which are exact, and as YOLO polygons, whose loss is measured."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from structdamage.taxonomy import BACKGROUND, IGNORE


class Overlap(NamedTuple):
    """How well polygons cover the pixels that they stand for."""

    intersection_px: int
    union_px: int

    @property
    def iou(self) -> float:
        return self.intersection_px / self.union_px


def regions(mask: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each class in a mask, with its pixels as 0 and 1."""
    histogram = cv2.calcHist([mask], channels=[0], mask=None, histSize=[256], ranges=[0, 256])
    for class_id in np.flatnonzero(histogram).tolist():
        if class_id not in (BACKGROUND, IGNORE):
            yield class_id, (mask == class_id).view(np.uint8)


def run_lengths(region: np.ndarray) -> dict[str, Any]:
    from pycocotools import mask as coco_mask

    column_major = cv2.transpose(region).T  # as pycocotools wants it
    rle = coco_mask.encode(column_major)
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def share_out(region: np.ndarray, boxes_xywh: list[list[float]]) -> list[np.ndarray]:
    """The part of a region in each box. What lies in none goes to the first, so nothing is lost."""
    shares = []
    outside = region.copy()
    for x, y, width, height in boxes_xywh:
        window = np.s_[int(y) : math.floor(y + height) + 1, int(x) : math.floor(x + width) + 1]
        share = np.zeros_like(region)
        share[window] = region[window]
        shares.append(share)
        outside[window] = 0
    shares[0] |= outside
    return shares


def polygons(region: np.ndarray) -> list[np.ndarray]:
    """One ring through the border pixels of each piece. YOLO has no holes, so a seam joins each."""
    contours, hierarchy = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return []
    borders = [contour[:, 0] for contour in contours]
    parents = hierarchy[0, :, 3].tolist()  # for a hole, the piece around it; for a piece, -1
    rings = {index: borders[index] for index, parent in enumerate(parents) if parent < 0}
    for index, parent in enumerate(parents):
        if parent >= 0:
            rings[parent] = _with_hole(rings[parent], borders[index])
    return [_with_three_points(ring) for ring in rings.values()]


def _with_three_points(ring: np.ndarray) -> np.ndarray:
    """A dot or a straight line has fewer, and would be no polygon."""
    return ring if len(ring) > 2 else ring[[0, -1, -1]]


def _with_hole(ring: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """The ring with a detour around the hole, from where the two are closest."""
    from scipy.spatial import KDTree

    distances, nearest = KDTree(ring).query(hole)
    inner = int(distances.argmin())
    outer = nearest[inner]
    return np.concatenate([ring[: outer + 1], hole[inner:], hole[: inner + 1], ring[outer:]])


def overlap(region: np.ndarray, rings: list[np.ndarray]) -> Overlap:
    """Intersection and union of a region with its polygons, filled as Ultralytics fills them."""
    filled = np.zeros_like(region)
    for ring in rings:
        cv2.fillPoly(filled, [ring], 1)
    return Overlap(
        intersection_px=cv2.countNonZero(filled & region),
        union_px=cv2.countNonZero(filled | region),
    )


def pooled(overlaps: Sequence[Overlap]) -> Overlap:
    return Overlap(
        intersection_px=sum(each.intersection_px for each in overlaps),
        union_px=sum(each.union_px for each in overlaps),
    )
