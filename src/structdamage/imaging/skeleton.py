"""scikit-image's skeleton, computed only where a large mask has something."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from skimage.morphology import skeletonize

_TILE_SIDE_PX = 256
_MAX_UNTILED_PIXELS = 16 * _TILE_SIDE_PX**2
_MIN_MARGIN_PX = 16


class _Surroundings(NamedTuple):
    """A tile with a margin around it."""

    pixels: np.ndarray
    tile_top: int  # where the tile starts in `pixels`
    tile_left: int


def skeleton(mask: np.ndarray, method: str = "zhang") -> np.ndarray:
    """Of a mask of 0 and 1. Thinning sweeps the whole array once for each layer that it peels."""
    if mask.size <= _MAX_UNTILED_PIXELS:
        return _thin(mask, method)
    result = np.zeros_like(mask)
    swept_pixels = 0
    for top, left in _marked_tiles(mask):
        around = _surroundings(mask, top, left)
        swept_pixels += around.pixels.size
        if swept_pixels > 2 * mask.size:  # wide objects: the margins cost more than tiles save
            return _thin(mask, method)
        thinned = _thin_bounding_box(around.pixels, method)
        _tile(result, top, left)[:] = _tile(thinned, around.tile_top, around.tile_left)
    return result


def _thin(mask: np.ndarray, method: str) -> np.ndarray:
    return skeletonize(mask, method=method).view(np.uint8)


def _thin_bounding_box(mask: np.ndarray, method: str) -> np.ndarray:
    x, y, width, height = cv2.boundingRect(mask)
    box = np.s_[y : y + height, x : x + width]
    thinned = np.zeros_like(mask)
    thinned[box] = skeletonize(mask[box], method=method)
    return thinned


def _tile(pixels: np.ndarray, top: int, left: int) -> np.ndarray:
    return pixels[top : top + _TILE_SIDE_PX, left : left + _TILE_SIDE_PX]


def _marked_tiles(mask: np.ndarray) -> Iterator[tuple[int, int]]:
    """The top and left of each tile that is not empty."""
    height, width = mask.shape
    for top in range(0, height, _TILE_SIDE_PX):
        for left in range(0, width, _TILE_SIDE_PX):
            if cv2.hasNonZero(_tile(mask, top, left)):
                yield top, left


def _surroundings(mask: np.ndarray, top: int, left: int) -> _Surroundings:
    """A cut disturbs the skeleton for about the object's width, so the margin must exceed that."""
    margin_px = _MIN_MARGIN_PX
    while True:
        outer_top = max(top - margin_px, 0)
        outer_left = max(left - margin_px, 0)
        outer_bottom = top + _TILE_SIDE_PX + margin_px
        outer_right = left + _TILE_SIDE_PX + margin_px
        pixels = mask[outer_top:outer_bottom, outer_left:outer_right]
        depth_px = cv2.distanceTransform(pixels, cv2.DIST_L1, maskSize=3).max()
        # Where every pixel is marked, the depth is all but infinite.
        half_width_px = int(min(depth_px, sum(mask.shape)))
        needed_px = 2 * half_width_px + _MIN_MARGIN_PX
        if margin_px >= needed_px:
            return _Surroundings(pixels, tile_top=top - outer_top, tile_left=left - outer_left)
        margin_px = needed_px
