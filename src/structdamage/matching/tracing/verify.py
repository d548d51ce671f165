"""The check on pixels: laid over each other, do two pictures show the same texture?

A shared bonnet, shadow, watermark or straight crack agrees in a few places, or in one direction.
So the overlap is judged block by block, and each block in the direction in which it agrees least.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.imaging.turns import Size
from structdamage.matching.geometry import shared_outline
from structdamage.matching.links import WITHIN
from structdamage.matching.tracing.levels import halved

_WINDOW_SIDES = (80, 200)  # the overlap is compared at the first size and, if in doubt, the second
_FINEST_REDUCTION = 1.5
_BLOCK_PX = 12
_FEWEST_PIXELS = 900  # of the overlap, at the size at which it is compared
_MOST_SCALE = 40
_MOST_SQUASH = 2.6
_SURE = 0.7
_ENOUGH = 0.3
_CHANCE = 0.35  # divided by the root of the number of blocks
_REFINEMENTS = 2
_BLACK = 4  # corners left by a turn, and parts cut out
_FLAT = 0.02  # gradient energy, in grey levels squared
_FLOW_GRID = np.dstack(np.meshgrid(*[np.arange(1, 6) / 6] * 2)).reshape(-1, 2)
_FEWEST_FLOW_POINTS = 5
_FIVE_BY_FIVE = np.ones((5, 5), np.uint8)


class Overlap(NamedTuple):
    transform: np.ndarray  # 2x3, from the first picture's pixels to the second's
    first_share: float  # of the first picture's area
    second_share: float
    score: float


class Pyramid:
    """A grey picture, halved as often as is asked for."""

    def __init__(self, pixels: np.ndarray, size_wh: Size, reduction: int = 1) -> None:
        self.size_wh = size_wh
        self.reduction = reduction  # of `pixels`
        self._levels = [pixels]

    def level(self, reduction: float) -> tuple[np.ndarray, int]:
        """The smallest level that is reduced by no more than this, and by how much it is."""
        wanted = int(math.log2(max(reduction / self.reduction, 1)))
        while len(self._levels) <= wanted and min(self._levels[-1].shape) >= 8:
            self._levels.append(halved(self._levels[-1]))
        number = min(wanted, len(self._levels) - 1)
        return self._levels[number], self.reduction << number


class _Window(NamedTuple):
    """The two pictures, resampled over the part that they share."""

    to_first: np.ndarray  # 3x3
    first: np.ndarray
    second: np.ndarray
    is_shared: np.ndarray
    is_finest: bool
    holds_a_crop: bool


class _Fit(NamedTuple):
    matrix: np.ndarray  # 3x3
    score: float
    blocks: float  # how many count towards the score
    is_finest: bool


def verify(
    first: Pyramid, second: Pyramid, transform: np.ndarray, *, is_long_shot: bool
) -> Overlap | None:
    """`transform` is a guess, which may be some pixels off. A long shot must fit a little at once."""
    matrix = np.vstack([transform, (0, 0, 1)])
    for side in _WINDOW_SIDES:
        fit = _refined(first, second, matrix, side, give_up_below=0 if is_long_shot else -1)
        if fit is None or fit.score < _ENOUGH:
            return None
        matrix = fit.matrix
        if fit.score >= _SURE or fit.is_finest or side == _WINDOW_SIDES[-1]:
            chance = _CHANCE / math.sqrt(max(fit.blocks, 1))
            if fit.score >= _ENOUGH + chance:
                return _overlap(first, second, matrix, fit.score)
        if fit.is_finest:
            return None
    return None


def reduction_for(area_px: float) -> int:
    """The most that a picture may be reduced by, for the check of an overlap of this area."""
    return 2 ** int(math.log2(max(math.sqrt(area_px) / _WINDOW_SIDES[-1], 1)))


def _refined(
    first: Pyramid, second: Pyramid, matrix: np.ndarray, side: int, give_up_below: float
) -> _Fit | None:
    best = None
    for attempt in range(_REFINEMENTS + 1):
        window = _window(first, second, matrix, side)
        if window is None:
            break
        score, blocks = _agreement(window)
        if best and score <= best.score:
            break
        best = _Fit(matrix=matrix, score=score, blocks=blocks, is_finest=window.is_finest)
        # Users are told where a crop lies, so that is worth a closer fit.
        is_settled = score >= _SURE and (attempt > 0 or not window.holds_a_crop)
        if is_settled or score < give_up_below or attempt == _REFINEMENTS:
            break
        correction = _correction(window)
        if correction is None:
            break
        matrix = matrix @ window.to_first @ correction @ np.linalg.inv(window.to_first)
    return best


def _window(first: Pyramid, second: Pyramid, matrix: np.ndarray, side: int) -> _Window | None:
    scale = _plausible_scale(matrix)
    if scale is None:
        return None
    area, outline = shared_outline(first.size_wh, second.size_wh, matrix)
    finest = _FINEST_REDUCTION * max(1, 1 / scale)
    finest = max(finest, first.reduction, second.reduction / scale)
    if area < _FEWEST_PIXELS * finest**2:
        return None
    reduction = max(math.sqrt(area) / side, finest)
    left, top, width, height = cv2.boundingRect(outline)
    size_wh = int(width / reduction), int(height / reduction)
    if min(size_wh) < _BLOCK_PX:
        return None

    smaller_area = min(math.prod(first.size_wh), math.prod(second.size_wh) / scale**2)
    to_first = np.array([[reduction, 0, left], [0, reduction, top], [0, 0, 1]])
    first_pixels = _resampled(first, to_first, size_wh, reduction)
    second_pixels = _resampled(second, matrix @ to_first, size_wh, reduction * scale)
    # Whatever lies outside either picture is black too.
    is_shared = cv2.threshold(cv2.min(first_pixels, second_pixels), _BLACK, 255, cv2.THRESH_BINARY)[
        1
    ]
    return _Window(
        to_first=to_first,
        first=_smoothed(first_pixels),
        second=_smoothed(second_pixels),
        is_shared=cv2.erode(is_shared, _FIVE_BY_FIVE),
        is_finest=reduction == finest,
        holds_a_crop=area >= WITHIN * smaller_area,
    )


def _plausible_scale(matrix: np.ndarray) -> float | None:
    (a, b, _), (c, d, _), _ = matrix.tolist()
    area_scale = abs(a * d - b * c)
    if not _MOST_SCALE**-2 < area_scale < _MOST_SCALE**2:
        return None
    if (a * a + b * b + c * c + d * d) / area_scale > _MOST_SQUASH + 1 / _MOST_SQUASH:
        return None
    return math.sqrt(area_scale)


def _resampled(
    picture: Pyramid, to_picture: np.ndarray, size_wh: Size, reduction: float
) -> np.ndarray:
    pixels, level_reduction = picture.level(1.15 * reduction)
    matrix = to_picture[:2] / level_reduction
    matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2  # OpenCV counts from pixel centres
    return cv2.warpAffine(pixels, matrix, size_wh, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def _smoothed(pixels: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(pixels.astype(np.float32), (3, 3), 0)


def _gradients(pixels: np.ndarray, is_shared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of the detail alone: shading, which a lens or a lamp gives to every picture, is removed."""
    gradients = []
    for order_x, order_y in ((1, 0), (0, 1)):
        slope = cv2.Sobel(pixels, cv2.CV_32F, order_x, order_y, ksize=1, scale=0.5)
        slope = cv2.copyTo(slope, is_shared)
        gradients.append(cv2.subtract(slope, cv2.blur(slope, (7, 7)), mask=is_shared))
    return gradients[0], gradients[1]


def _agreement(window: _Window) -> tuple[float, float]:
    """The mean over blocks of the correlation in their worst direction, and how many count."""
    ax, ay = _gradients(window.first, window.is_shared)
    bx, by = _gradients(window.second, window.is_shared)
    height, width = ax.shape
    grid = max(1, round(width / _BLOCK_PX)), max(1, round(height / _BLOCK_PX))

    def block_means(*products: np.ndarray) -> np.ndarray:
        means = cv2.resize(cv2.merge(products), grid, interpolation=cv2.INTER_AREA)
        return means.reshape(-1, len(products)).T

    first = block_means(ax * ax, ay * ay, ax * ay)
    second = block_means(bx * bx, by * by, bx * by)
    both = block_means(ax * bx, ay * by, (ax * by + ay * bx) / 2)
    cover = cv2.resize(window.is_shared, grid, interpolation=cv2.INTER_AREA).ravel() / 255

    first_energy = first[0] + first[1] + 1e-6
    second_energy = second[0] + second[1] + 1e-6
    # A block that is flat in either picture, such as a burnt-out sky, says nothing.
    weight = cover * (np.minimum(first_energy, second_energy) > _FLAT * cover)
    if not weight.any():
        return 0.0, 0.0
    spread = (first / first_energy + second / second_energy) / 2
    worst = _least_ratio(both / np.sqrt(first_energy * second_energy), spread)
    blocks = float(weight.sum()) * ax.size / len(weight) / _BLOCK_PX**2
    return float(worst @ weight / weight.sum()), blocks


def _least_ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Over all directions, of two symmetric 2x2 forms given as their xx, yy and xy."""
    xx, yy, xy = below
    xx = xx + 0.005
    yy = yy + 0.005
    a = xx * yy - xy * xy
    b = (above[0] * yy + above[1] * xx) / 2 - above[2] * xy
    c = above[0] * above[1] - above[2] * above[2]
    return (b - np.sqrt(np.maximum(b * b - a * c, 0))) / a


def _correction(window: _Window) -> np.ndarray | None:
    """The small affine step, within the window, that optical flow asks for."""
    starts = (_FLOW_GRID * window.first.shape[::-1]).astype(np.float32)
    columns, rows = starts.astype(int).T
    starts = starts[window.is_shared[rows, columns] > 0]
    if len(starts) < _FEWEST_FLOW_POINTS:
        return None
    ends, was_followed, _ = cv2.calcOpticalFlowPyrLK(
        _evened(window.first, window.is_shared),
        _evened(window.second, window.is_shared),
        starts,
        np.empty_like(starts),
        winSize=(16, 16),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05),
    )
    followed = was_followed.ravel() > 0
    if followed.sum() < _FEWEST_FLOW_POINTS:
        return None
    step, is_inlier = cv2.estimateAffine2D(
        starts[followed] + 0.5, ends[followed] + 0.5, ransacReprojThreshold=1.0, maxIters=60
    )
    if step is None or is_inlier.sum() < max(_FEWEST_FLOW_POINTS, 0.35 * len(starts)):
        return None
    return np.vstack([step, (0, 0, 1)])


def _evened(pixels: np.ndarray, is_shared: np.ndarray) -> np.ndarray:
    """With the same contrast everywhere, as bytes."""
    detail = cv2.subtract(pixels, cv2.blur(pixels, (7, 7)), mask=is_shared)
    detail = detail / (cv2.blur(np.abs(detail), (13, 13)) + 0.15)
    return cv2.convertScaleAbs(np.maximum(detail, -3), alpha=40, beta=128)


def _overlap(first: Pyramid, second: Pyramid, matrix: np.ndarray, score: float) -> Overlap:
    area, _ = shared_outline(first.size_wh, second.size_wh, matrix)
    area_in_second = area * abs(float(np.linalg.det(matrix)))
    return Overlap(
        transform=matrix[:2],
        first_share=min(1.0, area / math.prod(first.size_wh)),
        second_share=min(1.0, area_in_second / math.prod(second.size_wh)),
        score=score,
    )
