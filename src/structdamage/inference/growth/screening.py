"""Which frames are too blurred, too dark or too bright to measure, beside their neighbours."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.inference.growth.frames import Frame

_NEIGHBOURS = 3  # on each side
_LEAST_SHARPNESS = 0.65  # of the neighbours'
_LEAST_BRIGHTNESS = 0.25  # likewise
_MOST_CLIPPED = 0.3  # of the pixels, beyond the neighbours'
_JUDGED_SIDE_PX = 1024  # of the middle of a large frame
_CHEQUER = np.array([[1, -2, 1], [-2, 4, -2], [1, -2, 1]], np.float32) / 6  # Immerkaer 1996
_NOISE_IN_FINE_DETAIL = 0.189  # what is left of white noise, between blurs of 1 and 2 px


class _Look(NamedTuple):
    sharpness: float
    brightness: float
    clipped: float


def screened(frames: Iterable[Frame]) -> Iterator[tuple[Frame, str | None]]:
    """Each frame, with why it cannot be used, if so. A few are read ahead."""
    looks: list[_Look] = []
    waiting: deque[Frame] = deque()

    def judge_oldest() -> tuple[Frame, str | None]:
        place = len(looks) - len(waiting)
        others = looks[max(0, place - _NEIGHBOURS) : place] + looks[place + 1 :]
        return waiting.popleft(), _fault(looks[place], others)

    for frame in frames:
        waiting.append(frame)
        looks.append(_look(frame.pixels))
        if len(waiting) > _NEIGHBOURS:
            yield judge_oldest()
    while waiting:
        yield judge_oldest()


def _fault(look: _Look, others: list[_Look]) -> str | None:
    if not others:
        return None
    usual = _Look(*np.median(others, axis=0))
    if look.brightness < _LEAST_BRIGHTNESS * usual.brightness:
        return "it is far darker than the frames around it"
    if look.clipped > usual.clipped + _MOST_CLIPPED:
        return "it is overexposed"
    if look.sharpness < _LEAST_SHARPNESS * usual.sharpness:
        return "it is blurred"
    return None


def _look(pixels: np.ndarray) -> _Look:
    """Medians, so that a new crack changes nothing."""
    top, left = (max(0, (length - _JUDGED_SIDE_PX) // 2) for length in pixels.shape[:2])
    middle = pixels[top : top + _JUDGED_SIDE_PX, left : left + _JUDGED_SIDE_PX]
    grey = cv2.cvtColor(middle.astype(np.float32), cv2.COLOR_RGB2GRAY)
    blurs = {sigma: cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 2, 4, 8)}
    # Sensor noise is as fine in a blurred frame as in a sharp one.
    noise = _NOISE_IN_FINE_DETAIL * _usual_size(cv2.filter2D(grey, -1, _CHEQUER))
    fine = np.sqrt(max(0, _usual_size(blurs[1] - blurs[2]) ** 2 - noise**2))
    coarse = _usual_size(blurs[4] - blurs[8])
    return _Look(
        sharpness=float((fine + 0.05) / (coarse + 0.05)),
        brightness=float(grey.mean()),
        clipped=float((grey > 250).mean()),
    )


def _usual_size(values: np.ndarray) -> float:
    return float(np.median(np.abs(values[::2, ::2])))
