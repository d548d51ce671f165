"""Masks as COCO run lengths, which are exact, and as YOLO polygons, whose loss is measured."""

import math
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from structdamage.taxonomy import BACKGROUND, IGNORE


def regions(mask: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Each class in a mask, with its pixels as 0 and 1."""
    counts = cv2.calcHist([mask], [0], None, [256], [0, 256]).ravel()
    for class_id in np.flatnonzero(counts).tolist():
        if class_id not in (BACKGROUND, IGNORE):
            yield class_id, (mask == class_id).view(np.uint8)


def run_lengths(region: np.ndarray) -> dict[str, Any]:
    from pycocotools import mask as coco_mask

    rle = coco_mask.encode(cv2.transpose(region).T)
    return {"size": rle["size"], "counts": rle["counts"].decode()}


def share_out(region: np.ndarray, boxes: list[list[float]]) -> list[np.ndarray]:
    """The part of a region in each box. What lies in none goes to the first, so nothing is lost."""
    parts, rest = [], region.copy()
    for x, y, width, height in boxes:
        window = np.s_[int(y) : math.floor(y + height) + 1, int(x) : math.floor(x + width) + 1]
        parts.append(part := np.zeros_like(region))
        part[window], rest[window] = region[window], 0
    parts[0] |= rest
    return parts


def polygons(region: np.ndarray) -> list[np.ndarray]:
    """One ring through the border pixels of each piece. YOLO has no holes, so a seam joins each."""
    contours, hierarchy = cv2.findContours(region, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    parents = hierarchy[0, :, 3].tolist() if contours else []
    rings = {at: contours[at][:, 0] for at, parent in enumerate(parents) if parent < 0}
    for at, parent in enumerate(parents):
        if parent >= 0:
            rings[parent] = _with_hole(rings[parent], contours[at][:, 0])
    return [ring if len(ring) > 2 else ring[[0, -1, -1]] for ring in rings.values()]


def _with_hole(ring: np.ndarray, hole: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    distances, nearest = KDTree(ring).query(hole)
    inner = int(distances.argmin())
    outer = nearest[inner]
    return np.concatenate([ring[: outer + 1], hole[inner:], hole[: inner + 1], ring[outer:]])


def overlap(region: np.ndarray, rings: list[np.ndarray]) -> tuple[int, int]:
    """Intersection and union of a region with its polygons, filled as Ultralytics fills them."""
    filled = np.zeros_like(region)
    for ring in rings:
        cv2.fillPoly(filled, [ring], 1)
    return cv2.countNonZero(filled & region), cv2.countNonZero(filled | region)
