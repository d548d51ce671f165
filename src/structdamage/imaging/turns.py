"""The eight flips and quarter turns, for pixels and for points.

A turn is a number from 0 to 7: first transpose (4), then mirror x (1) and y (2).
"""

import cv2
import numpy as np

MIRROR_X, MIRROR_Y, TRANSPOSE = 1, 2, 4
# EXIF orientation -> the turn that makes the stored pixels upright
FROM_EXIF = {2: 1, 3: 3, 4: 2, 5: 4, 6: 5, 7: 7, 8: 6}
_OPENCV_FLIP = {MIRROR_X: 1, MIRROR_Y: 0, MIRROR_X | MIRROR_Y: -1}

Size = tuple[int, int]  # width, height


def turn_pixels(pixels: np.ndarray, turn: int) -> np.ndarray:
    if turn & TRANSPOSE:
        pixels = cv2.transpose(pixels)
    if mirror := turn & ~TRANSPOSE:
        pixels = cv2.flip(pixels, _OPENCV_FLIP[mirror])
    return pixels


def turn_size(size: Size, turn: int) -> Size:
    return (size[1], size[0]) if turn & TRANSPOSE else size


def move_points(points: np.ndarray, size: Size, turn: int, new_size: Size) -> np.ndarray:
    """Where (x, y) points of a picture land once it is turned, then stretched to `new_size`."""
    extent = np.array(turn_size(size, turn), float)
    moved = points[:, ::-1] if turn & TRANSPOSE else points
    moved = np.where([turn & MIRROR_X, turn & MIRROR_Y], extent - moved, moved)
    return moved * (np.array(new_size) / extent)


def _swap_mirrors(turn: int) -> int:
    return turn & TRANSPOSE | (turn & MIRROR_X) << 1 | (turn & MIRROR_Y) >> 1


def compose(first: int, second: int) -> int:
    return (_swap_mirrors(first) if second & TRANSPOSE else first) ^ second


def inverse(turn: int) -> int:
    return _swap_mirrors(turn) if turn & TRANSPOSE else turn
