"""What the pictures themselves say of a change, where masks are too unsteady to tell it.

A crack's *darkness* is the share of the surface's light that it takes. Neither the exposure nor a
slight blur changes its sum across the crack.
"""

from typing import NamedTuple

import cv2
import numpy as np
from scipy import ndimage

from structdamage.imaging.skeleton import skeleton
from structdamage.inference.cracks import join_fragments

_EDGE_PX = 3  # how far a crack's darkness reaches beyond its mask
_SURFACE_PX = 41  # the window in which the surface's own brightness is taken
_CHANGE_BLUR_PX = 2
_LEAST_GAIN = 0.4  # of a new crack's darkness, that was not there at the start
_STRETCH_PX = 64  # of a crack, in which its opening is measured once
_SHORTEST_STRETCH_PX = 24
_FAINTEST = 0.05


class Pair(NamedTuple):
    """The darkness of each pixel."""

    before: np.ndarray
    now: np.ndarray


def grown(mask: np.ndarray, margin_px: int) -> np.ndarray:
    side = 2 * margin_px + 1
    return cv2.dilate(mask, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))


def darkness_pair(before: np.ndarray, now: np.ndarray, *, cracks: np.ndarray) -> Pair:
    """Of two aligned grey pictures, each against its own surface beside the `cracks`."""
    is_surface = 1 - grown(cracks, _EDGE_PX).astype(np.float32)
    weights = _spread(is_surface) + 1e-6

    def darkness(grey: np.ndarray) -> np.ndarray:
        return 1 - grey / np.maximum(_spread(grey * is_surface) / weights, 1)

    return Pair(before=darkness(before), now=darkness(now))


def has_changed(pair: Pair, where: np.ndarray) -> np.ndarray:
    """Of the pixels `where` a model sees a crack, those whose crack was not there before.

    By products, so that a crack that is lighter than its surface counts too.
    """

    def around(values: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(values * where, (0, 0), 2 * _CHANGE_BLUR_PX)

    before, now = _softened(pair)
    return where & (around((now - before) * now) > _LEAST_GAIN * around(now * now))


def without_moved(pair: Pair, new: np.ndarray, *, reach_px: int) -> np.ndarray:
    """A crack that opens carries one of its sides away, with the pits and branches on that side."""
    before, now = _softened(pair)
    before = np.pad(before, reach_px)
    _, numbers, boxes, _ = cv2.connectedComponentsWithStats(new)
    kept = new.copy()
    for number, (x, y, width, height, _) in enumerate(boxes[1:], start=1):
        window = np.s_[y : y + height, x : x + width]
        is_own = numbers[window] == number
        piece = now[window] * is_own
        around = before[y : y + height + 2 * reach_px, x : x + width + 2 * reach_px]
        explained = cv2.matchTemplate(around, piece, cv2.TM_CCORR).max()
        if explained > (1 - _LEAST_GAIN) * np.square(piece).sum():
            kept[window][is_own] = 0
    return kept


class Gauge:
    """Measures how far the cracks of the start have opened."""

    def __init__(self, start: np.ndarray) -> None:
        middle = skeleton(start, "lee")
        self._cracks = []  # the numbers of each one's stretches
        self._stretch_of = np.zeros(start.shape, np.int32)  # for each pixel, the nearest; from 1
        lengths_px = [0.0]
        for places in join_fragments(start):
            line = places[middle.ravel()[places] > 0]
            if len(line) < 2 * _SHORTEST_STRETCH_PX:
                continue
            points = np.column_stack(np.divmod(line, start.shape[1]))
            cells = points // _STRETCH_PX
            _, numbers, counts = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
            self._stretch_of.flat[line] = len(lengths_px) + numbers
            self._cracks.append(len(lengths_px) + np.flatnonzero(counts >= _SHORTEST_STRETCH_PX))
            lengths_px += [_chord_px(points[numbers == number]) for number in range(len(counts))]
        self._lengths_px = np.array(lengths_px)
        if self._cracks:
            nearest = ndimage.distance_transform_edt(
                self._stretch_of == 0, return_distances=False, return_indices=True
            )
            self._stretch_of = self._stretch_of[tuple(nearest)]

    def opening_px(self, pair: Pair, *, old_cracks: np.ndarray, is_seen: np.ndarray) -> float:
        """Of the crack that opened most: the darkness that it gained, over that of an open gap.

        The median along the crack, which a new branch or a crumbling edge does not move.
        """
        is_near = grown(old_cracks, _EDGE_PX).view(bool)
        stretches = self._stretch_of[is_near]
        count = len(self._lengths_px)
        gained = np.bincount(stretches, weights=(pair.now - pair.before)[is_near], minlength=count)
        is_hidden = np.bincount(stretches, weights=~is_seen[is_near], minlength=count) > 0
        openings = []
        for numbers in self._cracks:
            numbers = numbers[~is_hidden[numbers]]
            if not len(numbers):
                continue
            darkest = np.sort(np.maximum(*pair)[is_near][np.isin(stretches, numbers)])[::-1]
            length_px = self._lengths_px[numbers].sum()
            gained_per_px = np.median(gained[numbers] / self._lengths_px[numbers])
            opening_px = 0.0
            for _ in range(2):  # the gap is the darkest pixels, as many as it has
                gap = np.median(darkest[: int(length_px * max(1, opening_px))])
                opening_px = gained_per_px / gap if gap > _FAINTEST else 0
            openings.append(opening_px)
        return float(max(openings, default=0))


def _softened(pair: Pair) -> Pair:
    return Pair(*(cv2.GaussianBlur(each, (0, 0), _CHANGE_BLUR_PX / 2) for each in pair))


def _chord_px(points: np.ndarray) -> float:
    """From end to end: two sides that move apart uncover no more for the bends between them."""
    _, _, axes = np.linalg.svd(points - points.mean(axis=0), full_matrices=False)
    return float(np.ptp(points @ axes[0])) + 1


def _spread(values: np.ndarray) -> np.ndarray:
    """Twice, so that it reaches the middle of a wide crack."""
    window = (_SURFACE_PX, _SURFACE_PX)
    return cv2.blur(cv2.blur(values, window), window)
