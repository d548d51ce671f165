"""Lay a frame over the first one: coarsely by the points that tracing uses, then by its texture."""

import math

import cv2
import numpy as np

from structdamage.matching.tracing.levels import halved
from structdamage.matching.tracing.points import describe

_DESCRIBED_AREA = 560**2  # at most; matching takes time by its square
_POINT_TOLERANCE = 3  # pixels of the reduced picture
_FEWEST_POINTS = 14  # that agree on one view; chance gives up to about 8
_MOST_SCALE = 6
_TRACKED_ACROSS = 20
_TRACK_TOLERANCE_PX = 1.0
_FEWEST_TRACKS = 12
_MOST_CORRECTION_PX = 8
_STEADY_DIFFERENCE = 0.2  # as a share of how much the first picture varies


class Aligner:
    """It takes the surface as flat, so a view is a homography."""

    def __init__(self, reference: np.ndarray) -> None:
        """For a grey picture, like all that it is given."""
        self._reference = reference
        self._evened = _evened(reference)
        self._points, self._reduction = _points(reference)
        self._last = np.eye(3)

    def align(self, grey: np.ndarray) -> np.ndarray | None:
        """From the pixels of `grey` to the reference's. None if it shows another place."""
        matrix = self._by_points(grey)
        if matrix is None:
            # A surface without texture gives no points, but a camera on a tripod needs none.
            if grey.shape != self._reference.shape or not self._fits(grey, self._last):
                return None
            matrix = self._last
        for _ in range(2):
            matrix = self._correction(grey, matrix) @ matrix
        self._last = matrix
        return matrix

    def _by_points(self, grey: np.ndarray) -> np.ndarray | None:
        points, reduction = _points(grey)
        if min(len(points), len(self._points)) < _FEWEST_POINTS:
            return None
        matcher = cv2.BFMatcher(cv2.NORM_HAMMING, crossCheck=True)
        matches = matcher.match(points["code"].copy(), self._points["code"].copy())
        if len(matches) < _FEWEST_POINTS:
            return None
        matches = sorted(matches, key=lambda match: match.distance)  # PROSAC tries the best first
        # The points count from the corner of the first pixel, and OpenCV from its middle.
        own = points["xy"][[match.queryIdx for match in matches]] - 0.5
        known = self._points["xy"][[match.trainIdx for match in matches]] - 0.5
        tolerance_px = _POINT_TOLERANCE * max(reduction, self._reduction)
        matrix, agrees = cv2.findHomography(own, known, cv2.USAC_PROSAC, tolerance_px)
        if matrix is None or not _is_plausible(matrix, grey.shape):
            return None
        # A spot is described at several scales, and counts once.
        places = np.unique(known[agrees.ravel() > 0] // (4 * tolerance_px), axis=0)
        return matrix if len(places) >= _FEWEST_POINTS else None

    def _correction(self, grey: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """What is left after `matrix`, to a part of a pixel; none if too little can be tracked."""
        height, width = self._reference.shape
        moved = _evened(warped(grey, matrix, (width, height)))
        steps = (np.arange(_TRACKED_ACROSS) + 0.5) / _TRACKED_ACROSS
        grid = np.dstack(np.meshgrid(steps * width, steps * height)).reshape(-1, 2)
        grid = grid.astype(np.float32)
        tracked, is_found, _ = cv2.calcOpticalFlowPyrLK(
            self._evened, moved, grid, grid.copy(), winSize=(31, 31), maxLevel=2
        )
        x, y = grid.astype(int).T
        is_usable = (is_found.ravel() > 0) & in_view(grey.shape, matrix, (width, height))[y, x]
        if is_usable.sum() < _FEWEST_TRACKS:
            return np.eye(3)
        correction, agrees = cv2.findHomography(
            tracked[is_usable], grid[is_usable], cv2.RANSAC, _TRACK_TOLERANCE_PX
        )
        if correction is None or agrees.sum() < max(_FEWEST_TRACKS, is_usable.sum() / 5):
            return np.eye(3)
        is_small = (
            largest_move_px(correction, (width, height)) < _MOST_CORRECTION_PX * self._reduction
        )
        return correction if is_small else np.eye(3)

    def _fits(self, grey: np.ndarray, matrix: np.ndarray) -> bool:
        """Whether the two are alike at large, or both plain."""
        size_wh = self._reference.shape[::-1]
        pictures = (self._reference, warped(grey, matrix, size_wh))
        first, second = (
            cv2.resize(each, (32, 32), interpolation=cv2.INTER_AREA) for each in pictures
        )
        # By the median, since a new crack changes a few places a great deal.
        difference = first / max(np.median(first), 1) - second / max(np.median(second), 1)
        spread = np.median(np.abs(first - np.median(first))) / max(np.median(first), 1)
        return bool(np.median(np.abs(difference)) <= 0.01 + _STEADY_DIFFERENCE * spread)


def warped(pixels: np.ndarray, matrix: np.ndarray, size_wh: tuple[int, ...]) -> np.ndarray:
    """What lies outside the frame repeats its edge, which draws no line that looks like a crack."""
    return cv2.warpPerspective(
        pixels, matrix, size_wh, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )


def in_view(shape: tuple[int, ...], matrix: np.ndarray, size_wh: tuple[int, ...]) -> np.ndarray:
    """Which of the reference's pixels a frame of this shape shows."""
    everywhere = np.ones(shape[:2], np.uint8)
    return cv2.warpPerspective(everywhere, matrix, size_wh, flags=cv2.INTER_NEAREST).view(bool)


def largest_move_px(matrix: np.ndarray, size_wh: tuple[int, ...]) -> float:
    corners = _corners(size_wh)
    return float(np.linalg.norm(cv2.perspectiveTransform(corners, matrix) - corners, axis=2).max())


def _points(grey: np.ndarray) -> tuple[np.ndarray, int]:
    reduction = 1
    while grey.size > _DESCRIBED_AREA:
        grey = halved(grey)
        reduction *= 2
    # Described as if it were the whole picture, which leaves out the level that is mostly noise.
    points = describe(grey, 1)
    points["xy"] *= reduction
    return points[points["answers"]], reduction


def _evened(grey: np.ndarray) -> np.ndarray:
    """The texture alone, whatever the light."""
    smooth = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 1)
    detail = smooth - cv2.blur(smooth, (17, 17))
    strength = np.sqrt(np.maximum(cv2.blur(detail**2, (33, 33)), 0)) + 0.5
    return (128 + 40 * detail / strength).clip(0, 255).astype(np.uint8)


def _is_plausible(matrix: np.ndarray, shape: tuple[int, ...]) -> bool:
    """No mirror image, no fold, and no view from far nearer or further."""
    outline = cv2.perspectiveTransform(_corners(shape[::-1]), matrix)
    area_px = cv2.contourArea(outline, oriented=True)
    if area_px <= 0 or not cv2.isContourConvex(outline):
        return False
    scale = math.sqrt(area_px / math.prod(shape))
    return 1 / _MOST_SCALE < scale < _MOST_SCALE


def _corners(size_wh: tuple[int, ...]) -> np.ndarray:
    width, height = size_wh
    return np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32)
