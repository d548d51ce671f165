"""Length, width and area of each connected crack in a mask."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.imaging.skeleton import skeleton

MIN_AREA_PX = 10  # anything smaller is a speck
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float32)
_STAIRCASE_PX = 1.2  # how far a straightened line may stray from its pixels
_STEP_PX = 0.5  # of the walk beyond a tip


class Crack(NamedTuple):
    x: int  # of its bounding box's left edge
    y: int  # of its top edge
    length_px: float  # along its middle from tip to tip, branches included
    mean_width_px: float
    max_width_px: float
    area_px: int
    fragments: int = 1


def measure_joined(places: np.ndarray, *, picture_width: int) -> Crack:
    """One crack of any number of fragments, whose gaps do not count. `places` are as in `cracks`."""
    rows, columns = np.divmod(places, picture_width)
    top, left = int(rows.min()), int(columns.min())
    mask = np.zeros((rows.max() - top + 1, columns.max() - left + 1), np.uint8)
    mask[rows - top, columns - left] = 1
    fragments = list(measure(mask, least_area_px=1))
    length_px = sum(fragment.length_px for fragment in fragments)
    return Crack(
        x=left,
        y=top,
        length_px=length_px,
        mean_width_px=len(places) / length_px,
        max_width_px=max(fragment.max_width_px for fragment in fragments),
        area_px=len(places),
        fragments=len(fragments),
    )


def measure(mask: np.ndarray, least_area_px: int = MIN_AREA_PX) -> Iterator[Crack]:
    """Each connected piece of a mask of 0 and 1."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    for number in range(1, count):
        x, y, width, height, area_px = boxes[number].tolist()
        if area_px < least_area_px:
            continue
        region = np.pad(labels[y : y + height, x : x + width] == number, 1).view(np.uint8)
        depth = cv2.distanceTransform(region, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        widest_px = 2 * float(depth.max()) - 1
        length_px = max(_length_px(region, depth), widest_px)
        mean_width_px = area_px / length_px
        yield Crack(
            x=x,
            y=y,
            length_px=length_px,
            mean_width_px=mean_width_px,
            max_width_px=max(widest_px, mean_width_px),
            area_px=area_px,
        )


def _length_px(region: np.ndarray, depth: np.ndarray) -> float:
    """`depth` is each pixel's distance to the edge of the region."""
    # The default thinning erases a diagonal line of even width altogether.
    middle = _without_spurs(skeleton(region, "lee"), depth)
    tips = np.argwhere((_neighbours(middle) == 1) & (middle > 0))
    return _line_length_px(middle) + sum(_beyond_px(tip, middle, depth) for tip in tips)


def _line_length_px(line: np.ndarray) -> float:
    contours, _ = cv2.findContours(line, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    # Straightening removes the staircase, which would add up to 8% to a slanted crack.
    straightened = (cv2.approxPolyDP(contour, _STAIRCASE_PX, closed=True) for contour in contours)
    # A contour runs along both sides of a thin line.
    return sum(cv2.arcLength(contour, closed=True) for contour in straightened) / 2


def _beyond_px(tip_yx: np.ndarray, middle: np.ndarray, depth: np.ndarray) -> float:
    """Thinning stops short of a crack's end: walk on from the tip until the crack does end."""
    reach_px = int(2 * depth[tuple(tip_yx)]) + 4
    top, left = np.maximum(tip_yx - reach_px, 0)
    bottom, right = tip_yx + reach_px + 1
    behind = np.argwhere(middle[top:bottom, left:right]) + np.array([top, left])
    heading = tip_yx - behind.mean(axis=0)

    distances = np.arange(0, reach_px, _STEP_PX)
    steps = distances[:, None] * heading / (np.linalg.norm(heading) or 1)
    last_yx = np.array(depth.shape) - 1
    y, x = np.rint(tip_yx + steps).astype(int).clip(0, last_yx).T
    steps_inside = np.cumprod(depth[y, x] > 0).sum()
    # The end lies between the last step inside and the first outside.
    return float(steps_inside - 0.5) * _STEP_PX


def _neighbours(line: np.ndarray) -> np.ndarray:
    return cv2.filter2D(line, -1, _AROUND, borderType=cv2.BORDER_CONSTANT)


def _without_spurs(line: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A rough edge or a blunt end sprouts branches no longer than the crack is wide."""
    neighbours = _neighbours(line) * line
    forks = (neighbours > 2).view(np.uint8)
    if not forks.any():
        return line
    count, branches, boxes, _ = cv2.connectedComponentsWithStats(line - forks)

    at_fork = (cv2.dilate(forks, np.ones((3, 3), np.uint8)) > 0) & (branches > 0)
    depth_at_fork = np.zeros(count)
    np.maximum.at(depth_at_fork, branches[at_fork], depth[at_fork])
    is_short = boxes[:, cv2.CC_STAT_AREA] < 2 * depth_at_fork

    has_tip = np.zeros(count, bool)
    has_tip[branches[neighbours == 1]] = True
    is_spur = has_tip & is_short
    return skeleton(line * ~is_spur[branches], "lee")
