"""Spots of a picture's texture, each with a frame and a code that no turn or mirror changes.

OpenCV's SIFT and ORB cost 3 to 70 ms a picture, find little on plain concrete, and need a second
pass for mirror images. Positions and directions are complex numbers here: x + iy.
"""

from typing import NamedTuple

import cv2
import numpy as np

from structdamage.matching.tracing import codes
from structdamage.matching.tracing.levels import Level, levels_of

POINT = np.dtype(
    [
        ("code", np.uint8, codes.CODE_BYTES),
        ("xy", np.float32, 2),  # in the upright picture, from the corner of its first pixel
        ("frame", np.float16, (2, 2)),  # from the point's own axes to the picture's
        ("cell", np.uint8, 3),
        ("next_cell", np.uint8, 2),
        ("grey", np.uint8),  # around it
        ("asks", np.bool_),
        ("answers", np.bool_),
    ]
)
# A point is the strongest spot in a window. Asking is what takes time, so a large level that asks
# has a wider one; its points are among those of the narrow window.
_WINDOW = np.ones((9, 9), np.uint8)
_WIDE_WINDOW = np.ones((11, 11), np.uint8)
_WIDE_FROM_AREA = 85**2
_MARGIN_PX = 3
_FAINTEST = 0.03  # grey levels
_MOST_ROWS = 32_000  # OpenCV's remap takes no more
_CROSS_X = np.array([0, -1, 1, 0, 0])
_CROSS_Y = np.array([0, 0, 0, -1, 1])
_RINGS = codes.rings({3: 12, 5: 12, 7: 12})
_FIRST_HARMONIC = _RINGS / np.abs(_RINGS)
_HARMONICS = np.stack([_FIRST_HARMONIC, _FIRST_HARMONIC**2], axis=1).view(np.float32)


class _Peaks(NamedTuple):
    level: Level
    detail: np.ndarray
    at: np.ndarray  # whole pixels
    around: np.ndarray  # the detail there, and at the four neighbours


def describe(reduced: np.ndarray, reduction: float) -> np.ndarray:
    """The `POINT`s of a grey picture that is reduced by `reduction`."""
    found = [_peaks(level) for level in levels_of(reduced, reduction)]
    counts = [len(peaks.at) for peaks in found]
    points = np.zeros(sum(counts), POINT)
    if not len(points):
        return points

    around = np.concatenate([peaks.around for peaks in found])
    at = np.concatenate([peaks.at for peaks in found]) + _subpixel_offsets(around)
    levels = [peaks.level.pixels for peaks in found]
    rings = _sampled(levels, counts, at[:, None] + _RINGS, border=cv2.BORDER_REPLICATE)
    x_axis, y_axis = _axes(rings)
    pattern = np.stack([at, x_axis, y_axis], axis=1) @ codes.PATTERN
    details = [peaks.detail for peaks in found]
    samples = _sampled(details, counts, pattern, border=cv2.BORDER_CONSTANT)
    # Dark and bright spots share one code space, and so fill its cells evenly.
    samples *= np.sign(around[:, :1])
    # The root keeps one dark crack from drowning the texture beside it.
    samples = np.copysign(np.sqrt(np.abs(samples)), samples)
    points["code"], points["cell"], points["next_cell"] = codes.encode(samples)

    reduction_xy = np.repeat([peaks.level.reduction_xy for peaks in found], counts, axis=0)
    points["xy"] = (_as_xy(at) + 0.5) * reduction_xy
    points["frame"] = np.stack([_as_xy(x_axis), _as_xy(y_axis)], axis=2) * reduction_xy[..., None]
    points["grey"] = rings.mean(axis=1)
    points["asks"] = np.repeat([peaks.level.asks for peaks in found], counts)
    points["answers"] = np.repeat([peaks.level.answers for peaks in found], counts)
    return points.compress(~codes.is_on_a_line(samples))


def _peaks(level: Level) -> _Peaks:
    """Each window's strongest spot, however faint: plain concrete gives as many as a crack."""
    detail = level.pixels - cv2.GaussianBlur(level.pixels, (7, 7), 1.4)
    strength = np.abs(detail)
    window = _WIDE_WINDOW if level.asks and detail.size >= _WIDE_FROM_AREA else _WINDOW
    is_peak = strength >= np.maximum(cv2.dilate(strength, window), _FAINTEST)
    inner = is_peak[_MARGIN_PX:-_MARGIN_PX, _MARGIN_PX:-_MARGIN_PX]
    y, x = np.divmod(np.flatnonzero(inner), inner.shape[1])
    x += _MARGIN_PX
    y += _MARGIN_PX
    around = detail[y[:, None] + _CROSS_Y, x[:, None] + _CROSS_X]
    return _Peaks(level=level, detail=detail, at=(x + 1j * y).astype(np.complex64), around=around)


def _subpixel_offsets(around: np.ndarray) -> np.ndarray:
    """The top of a parabola through each peak and its neighbours."""
    centre = around[:, :1]
    before = around[:, [1, 3]]
    after = around[:, [2, 4]]
    bend = before + after - 2 * centre
    offsets = np.divide(before - after, 2 * bend, out=np.zeros_like(bend), where=bend != 0)
    return offsets[:, 0] + 1j * offsets[:, 1]


def _axes(rings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """x points to the brighter side; y to the side that the next harmonic leans to."""
    first, second = (rings @ _HARMONICS).view(np.complex64).T
    x_axis = first / (np.abs(first) + 1e-9)
    is_mirrored = (second * np.conj(x_axis) ** 2).imag < 0
    return x_axis, np.where(is_mirrored, -1j * x_axis, 1j * x_axis)


def _sampled(
    pictures: list[np.ndarray], counts: list[int], places: np.ndarray, *, border: int
) -> np.ndarray:
    """The values at `places`, whose rows belong to the pictures in turn, `counts` to each."""
    maps = _as_xy(places)
    values = np.empty(places.shape, np.float32)
    end = 0
    for picture, count in zip(pictures, counts):
        start = end
        end += count
        for first in range(start, end, _MOST_ROWS):
            rows = slice(first, min(first + _MOST_ROWS, end))
            values[rows] = cv2.remap(picture, maps[rows], None, cv2.INTER_LINEAR, borderMode=border)
    return values


def _as_xy(places: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(places, np.complex64).view(np.float32).reshape(*places.shape, 2)
