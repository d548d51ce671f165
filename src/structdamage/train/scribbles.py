"""Cracks and joints that are drawn onto undamaged training pictures.

Sources differ in camera and material as much as in damage, so a network learns to tell the
sources apart. The same surface with and without a crack leaves it only the crack to go by.
"""

import cv2
import numpy as np

_FINE = 2  # lines are drawn this many times larger, so that they can be thinner than a pixel
_HALVINGS = 6  # of a crack's path


def draw_crack(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Darkens the RGB `pixels` in place, and returns the crack's mask."""
    height, width = pixels.shape[:2]
    canvas = np.zeros((height * _FINE, width * _FINE), np.uint8)
    side = min(canvas.shape)
    middle = rng.uniform(0.15, 0.85, size=2) * (width * _FINE, height * _FINE)
    half = _direction(rng) * side * rng.uniform(0.25, 0.8)
    path = _jagged(middle - half, middle + half, rng)
    thickness = _log_uniform(rng, 0.7, 4) * _FINE
    _stroke(canvas, path, thickness=thickness, rng=rng)
    if rng.random() < 0.3:
        fork = path[rng.integers(len(path))]
        branch = _jagged(fork, fork + _direction(rng) * side * rng.uniform(0.1, 0.4), rng)
        _stroke(canvas, branch, thickness=thickness * 0.7, rng=rng)

    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    # A real crack is filled with dust here and open there.
    openness = cv2.resize(rng.uniform(0.35, 1, size=(24, 24)).astype(np.float32), (width, height))
    depth = _log_uniform(rng, 0.3, 0.9)
    _shade(pixels, cover * openness * -depth, blur_px=rng.uniform(0.4, 1.1))
    return cv2.GaussianBlur(cover, (0, 0), sigmaX=0.7) > 0.15


def draw_joints(pixels: np.ndarray, rng: np.random.Generator) -> None:
    """Straight joints, the edges of formwork or the courses of masonry, in place."""
    height, width = pixels.shape[:2]
    canvas = np.zeros((height, width), np.uint8)
    side = max(height, width)
    along = _direction(rng) if rng.random() < 0.3 else _upright(rng)
    across = along[::-1] * (-1, 1)
    origin = rng.uniform(0.1, 0.9, size=2) * (width, height)
    thickness = round(_log_uniform(rng, 2, 14))

    def line(start: np.ndarray, end: np.ndarray) -> None:
        ends = np.rint([start, end]).astype(np.int32)
        cv2.polylines(canvas, [ends], False, 255, thickness=thickness, lineType=cv2.LINE_AA)

    if rng.random() < 0.5:
        line(origin - along * 2 * side, origin + along * 2 * side)
    else:
        course = side * rng.uniform(0.15, 0.5)
        for number in range(-7, 8):
            start = origin + across * course * number
            line(start - along * 2 * side, start + along * 2 * side)
            for brick in range(-3, 4):
                corner = start + along * course * 3 * (brick + number % 2 / 2)
                line(corner, corner + across * course)
    _shade(pixels, canvas / np.float32(255) * rng.uniform(-0.7, 0.4), blur_px=rng.uniform(0.5, 2))


def _jagged(start: np.ndarray, end: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A path that strays at every scale: each piece is halved, and its middle pushed aside."""
    points = np.array([start, end])
    roughness = rng.uniform(0.08, 0.2)
    for _ in range(_HALVINGS):
        pieces = np.diff(points, axis=0)
        aside = pieces[:, ::-1] * (-1, 1) * rng.normal(0, roughness, size=(len(pieces), 1))
        middles = points[:-1] + pieces / 2 + aside
        points = np.insert(points, np.arange(1, len(points)), middles, axis=0)
    return points


def _stroke(
    canvas: np.ndarray, path: np.ndarray, *, thickness: float, rng: np.random.Generator
) -> None:
    """In short pieces, each of its own width."""
    corners = np.rint(path).astype(np.int32)
    for first in range(0, len(corners) - 1, 2):
        own = max(1, round(thickness * rng.uniform(0.5, 1.3)))
        cv2.polylines(canvas, [corners[first : first + 3]], False, 255, thickness=own)


def _shade(pixels: np.ndarray, change: np.ndarray, *, blur_px: float) -> None:
    """`change` is a share of each pixel's brightness."""
    gain = 1 + cv2.GaussianBlur(change.astype(np.float32), (0, 0), sigmaX=blur_px)
    pixels[:] = (pixels * gain[..., None]).clip(0, 255).round()


def _direction(rng: np.random.Generator) -> np.ndarray:
    angle = rng.uniform(0, 2 * np.pi)
    return np.array([np.cos(angle), np.sin(angle)])


def _upright(rng: np.random.Generator) -> np.ndarray:
    """Nearly along one of the picture's sides."""
    return rng.permutation([1, rng.normal(0, 0.04)])


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
