"""A picture at a series of reductions, and which of them are worth describing.

A picture *asks* with its coarse levels, and *answers* with all its levels down to its depth.
So a large photo needs fine levels only where small pictures may have been cut from it.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.imaging.decode import decode_luma
from structdamage.imaging.turns import Size, turn_pixels

SMALLEST_SIDE_PX = 64  # a smaller picture has too few points to be traced
_STEP = 2 ** (1 / 3)  # a descriptor bears half this change of scale
_FINEST_REDUCTION = _STEP**2  # finer detail is mostly noise, and does not survive compression
_SMALLEST_LEVEL_PX = 24
_LARGEST_LEVEL_PX = 32_000  # OpenCV's remap takes no more
_ASKING_AREA = 165**2
_SQUASHED_AREA = 72**2
_SQUASHES = (1.5, 1 / 1.5)  # with what a descriptor bears, they cover 4:3 and 16:9
_SQUARED_FROM_ASPECT = 1.85


class Level(NamedTuple):
    pixels: np.ndarray  # blurred by about one of its own pixels
    reduction_xy: tuple[float, float]
    asks: bool
    answers: bool


def depth_for(size_wh: Size) -> int:
    """The reduction, a power of two, from which a picture of this size is described."""
    reduction = math.sqrt(size_wh[0] * size_wh[1] / _ASKING_AREA)
    return 2 ** int(math.log2(max(reduction, 1)))


def halved(pixels: np.ndarray) -> np.ndarray:
    """An odd last row or column is dropped, so that coordinates halve exactly."""
    height, width = pixels.shape
    even = pixels[: height // 2 * 2, : width // 2 * 2]
    return cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def decode_reduced(data: bytes, size_wh: Size, reduction: int) -> tuple[np.ndarray, int]:
    """The upright grey picture, reduced by about this power of two, and by how much exactly."""
    luma = decode_luma(data, at_least=max(1, min(size_wh) // reduction) if reduction > 1 else None)
    width, height = luma.stored_size_wh
    whole_pixels = luma.pixels[
        : max(1, height // luma.reduction), : max(1, width // luma.reduction)
    ]
    pixels = turn_pixels(whole_pixels, luma.turn)
    reached = luma.reduction
    while 2 * reached <= reduction and min(pixels.shape) >= 2:
        pixels = halved(pixels)
        reached *= 2
    return pixels, reached


def levels_of(reduced: np.ndarray, reduction: float) -> Iterator[Level]:
    """`reduced` is the grey picture, already reduced by `reduction`."""
    if min(reduced.shape) < _SMALLEST_LEVEL_PX:
        return
    pixels: np.ndarray = reduced.astype(np.float32)
    if reduction < _FINEST_REDUCTION:
        pixels = cv2.GaussianBlur(pixels, (9, 9), 1.5)
        pixels = cv2.resize(pixels, None, fx=1 / _FINEST_REDUCTION, fy=1 / _FINEST_REDUCTION)
        reduction = _FINEST_REDUCTION
    else:
        pixels = cv2.GaussianBlur(pixels, (5, 5), 0.92)
    has_squashed = False
    while min(pixels.shape) >= _SMALLEST_LEVEL_PX:
        asks = pixels.size <= _ASKING_AREA
        if max(pixels.shape) <= _LARGEST_LEVEL_PX:
            yield Level(pixels, (reduction, reduction), asks=asks, answers=True)
        if not has_squashed and pixels.size <= 2 * _SQUASHED_AREA:
            has_squashed = True
            yield from _squashed_views(pixels, reduction)
        pixels = _shrunk(pixels, _STEP, _STEP)
        reduction *= _STEP


def _squashed_views(pixels: np.ndarray, reduction: float) -> Iterator[Level]:
    """They undo a change of aspect ratio. One level is enough, since the other picture has all."""
    squashes = list(_SQUASHES)
    aspect = pixels.shape[1] / pixels.shape[0]
    if max(aspect, 1 / aspect) >= _SQUARED_FROM_ASPECT:
        squashes.append(aspect)  # as it is when stretched to a square
    for squash in squashes:
        x = max(squash, 1)
        y = max(1 / squash, 1)
        view = _shrunk(pixels, x, y)
        if min(view.shape) >= _SMALLEST_LEVEL_PX:
            yield Level(view, (reduction * x, reduction * y), asks=True, answers=False)


def _shrunk(pixels: np.ndarray, x: float, y: float) -> np.ndarray:
    """Reduced by `x` and `y`, and again blurred by one of its own pixels."""
    sigma_x = 0.95 * math.sqrt(x * x - 1) + 1e-3
    sigma_y = 0.95 * math.sqrt(y * y - 1) + 1e-3
    kernel = (5, 5) if max(x, y) < 1.4 else (9, 9)
    blurred = cv2.GaussianBlur(pixels, kernel, sigmaX=sigma_x, sigmaY=sigma_y)
    return cv2.resize(blurred, None, fx=1 / x, fy=1 / y)
