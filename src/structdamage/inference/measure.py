"""Length, width and area of each connected crack in a mask."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.imaging.skeleton import skeleton

MIN_AREA_PX = 10  # anything smaller is a speck
_AROUND = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float32)


class Crack(NamedTuple):
    """In pixels."""

    x: int
    y: int
    length: float  # along its middle from tip to tip, branches included
    mean_width: float
    max_width: float
    area: int


def measure(mask: np.ndarray) -> Iterator[Crack]:
    """For a mask of 0 and 1."""
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(mask)
    for number in range(1, count):
        x, y, width, height, area = boxes[number].tolist()
        if area >= MIN_AREA_PX:
            region = np.pad(labels[y : y + height, x : x + width] == number, 1).view(np.uint8)
            length, widest = _length_and_widest(region)
            yield Crack(x, y, length, area / length, max(widest, area / length), area)


def _length_and_widest(region: np.ndarray) -> tuple[float, float]:
    depth = cv2.distanceTransform(region, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # The default thinning erases a diagonal line of even width altogether.
    middle = _without_spurs(skeleton(region, "lee"), depth)
    # A contour runs along both sides of a thin line. Straightening it removes the staircase,
    # which would add up to 8% to a slanted crack.
    contours, _ = cv2.findContours(middle, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    length = (
        sum(cv2.arcLength(cv2.approxPolyDP(contour, 1.2, True), True) for contour in contours) / 2
    )
    tips = np.argwhere((_neighbours(middle) == 1) & (middle > 0))
    widest = 2 * float(depth.max()) - 1
    return max(length + sum(_beyond(tip, middle, depth) for tip in tips), widest), widest


def _beyond(tip: np.ndarray, middle: np.ndarray, depth: np.ndarray) -> float:
    """Thinning stops short of a crack's end: walk on from the tip until the crack does end."""
    reach = int(2 * depth[tuple(tip)]) + 4
    top, left = corner = np.maximum(tip - reach, 0)
    behind = np.argwhere(middle[top : tip[0] + reach + 1, left : tip[1] + reach + 1]) + corner
    heading = tip - behind.mean(axis=0)
    steps = np.arange(0, reach, 0.5)[:, None] * heading / (np.linalg.norm(heading) or 1)
    y, x = np.rint(tip + steps).astype(int).clip(0, np.array(depth.shape) - 1).T
    return float(np.cumprod(depth[y, x] > 0).sum() - 0.5) / 2


def _neighbours(line: np.ndarray) -> np.ndarray:
    return cv2.filter2D(line, -1, _AROUND, borderType=cv2.BORDER_CONSTANT)


def _without_spurs(line: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """A rough edge or a blunt end sprouts branches no longer than the crack is wide."""
    neighbours = _neighbours(line) * line
    if not (forks := (neighbours > 2).view(np.uint8)).any():
        return line
    count, labels, boxes, _ = cv2.connectedComponentsWithStats(line - forks)
    at_fork = (cv2.dilate(forks, np.ones((3, 3), np.uint8)) > 0) & (labels > 0)
    reach = np.zeros(count)
    np.maximum.at(reach, labels[at_fork], depth[at_fork])
    is_spur = np.zeros(count, bool)
    is_spur[labels[neighbours == 1]] = True
    is_spur &= boxes[:, cv2.CC_STAT_AREA] < 2 * reach
    return skeleton(line * ~is_spur[labels], "lee")
