"""Where two linked pictures lie on each other. Coordinates count from the first pixel's corner."""

from collections.abc import Sequence

import cv2
import numpy as np

from structdamage.imaging.turns import Size, move_points
from structdamage.matching.links import Transform


def as_matrix(transform: Sequence[float]) -> np.ndarray:
    return np.array([*transform, 0, 0, 1], np.float64).reshape(3, 3)


def as_transform(matrix: np.ndarray) -> Transform:
    """Rounded far below what the fit can tell, so that files stay small."""
    a, b, x, c, d, y = (np.round(matrix[:2], 5).ravel() + 0.0).tolist()
    return a, b, round(x, 2), c, d, round(y, 2)


def matrix_of_turn(size_wh: Size, turn: int, new_size_wh: Size) -> np.ndarray:
    """From a picture to its copy, which is turned and then stretched to `new_size_wh`."""
    origin, x, y = move_points(np.array([[0, 0], [1, 0], [0, 1]]), size_wh, turn, new_size_wh)
    return as_matrix(np.stack([x - origin, y - origin, origin], axis=1).ravel().tolist())


def shared_outline(
    first_wh: Size, second_wh: Size, first_to_second: np.ndarray
) -> tuple[float, np.ndarray]:
    """The area and the corners, in the first picture, of the part that both show."""
    second_in_first = cv2.transform(
        _corners(second_wh), cv2.invertAffineTransform(first_to_second[:2])
    )
    area, outline = cv2.intersectConvexConvex(_corners(first_wh), second_in_first)
    if outline is None or area <= 0:
        return 0.0, np.empty((0, 2), np.float32)
    return area, outline.reshape(-1, 2)


def shared_box(first_wh: Size, second_wh: Size, first_to_second: np.ndarray) -> list[int]:
    """x, y, width and height, in the second picture, of the part that both show."""
    _, outline = shared_outline(second_wh, first_wh, np.linalg.inv(first_to_second))
    if not len(outline):
        return [0, 0, 0, 0]
    left, top = np.rint(outline.min(axis=0)).astype(int).tolist()
    right, bottom = np.rint(outline.max(axis=0)).astype(int).tolist()
    return [left, top, right - left, bottom - top]


def _corners(size_wh: Size) -> np.ndarray:
    width, height = size_wh
    return np.array([[[0, 0], [width, 0], [width, height], [0, height]]], np.float32)
