"""The eight flips and quarter turns, for pixels and for points.

A turn is a number from 0 to 7: first transpose (4), then mirror x (1) and y (2).
"""

import cv2
import numpy as np

MIRROR_X = 1
MIRROR_Y = 2
TRANSPOSE = 4
# EXIF orientation -> the turn that makes the stored pixels upright
FROM_EXIF = {
    2: MIRROR_X,
    3: MIRROR_X | MIRROR_Y,
    4: MIRROR_Y,
    5: TRANSPOSE,
    6: TRANSPOSE | MIRROR_X,
    7: TRANSPOSE | MIRROR_X | MIRROR_Y,
    8: TRANSPOSE | MIRROR_Y,
}
_OPENCV_FLIP = {MIRROR_X: 1, MIRROR_Y: 0, MIRROR_X | MIRROR_Y: -1}

Size = tuple[int, int]  # width, height


def turn_pixels(pixels: np.ndarray, turn: int) -> np.ndarray:
    if turn & TRANSPOSE:
        pixels = cv2.transpose(pixels)
    mirrors = turn & ~TRANSPOSE
    if mirrors:
        pixels = cv2.flip(pixels, _OPENCV_FLIP[mirrors])
    return pixels


def turn_size(size: Size, turn: int) -> Size:
    return (size[1], size[0]) if turn & TRANSPOSE else size


def move_points(points: np.ndarray, size: Size, turn: int, new_size: Size) -> np.ndarray:
    """Where (x, y) points of a picture land once it is turned, then stretched to `new_size`."""
    turned_size = np.array(turn_size(size, turn), float)
    if turn & TRANSPOSE:
        points = points[:, ::-1]
    is_mirrored_xy = [turn & MIRROR_X, turn & MIRROR_Y]
    points = np.where(is_mirrored_xy, turned_size - points, points)
    return points * (np.array(new_size) / turned_size)


def compose(first: int, second: int) -> int:
    """The one turn that does both, in this order."""
    if second & TRANSPOSE:
        first = _swap_mirrors(first)
    return first ^ second


def inverse(turn: int) -> int:
    return _swap_mirrors(turn) if turn & TRANSPOSE else turn


def _swap_mirrors(turn: int) -> int:
    """Mirroring x before a transpose is mirroring y after it."""
    swapped = turn & TRANSPOSE
    if turn & MIRROR_X:
        swapped |= MIRROR_Y
    if turn & MIRROR_Y:
        swapped |= MIRROR_X
    return swapped
