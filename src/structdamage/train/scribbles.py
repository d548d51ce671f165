"""Cracks and joints that are drawn onto undamaged training pictures.

Sources differ in camera and material as much as in damage, so a network learns to tell the
sources apart. The same surface with and without a crack leaves it only the crack to go by.
"""

import cv2
import numpy as np

_FINE = 2  # lines are drawn this many times larger, so that they can be thinner than a pixel
_MASONRY_SHARE = 0.6
_OPEN_JOINT_SHARE = 0.6  # of the cracks in masonry
_WIDE_SHARE = 0.12  # of the other cracks
_ABOVE_GRAIN = 12
_HALVINGS = 6  # of a crack's path


def scribble(
    pixels: np.ndarray, rng: np.random.Generator, *, joints: bool, crack: bool
) -> np.ndarray:
    """Draws on the RGB `pixels` in place, and returns the crack's mask."""
    mortar = _draw_joints(pixels, rng) if joints else None
    if not crack:
        return np.zeros(pixels.shape[:2], bool)
    if mortar is not None and mortar.any() and rng.random() < _OPEN_JOINT_SHARE:
        return _open_joints(pixels, mortar, rng)
    return _draw_crack(pixels, rng)


def _open_joints(pixels: np.ndarray, mortar: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Masonry mostly cracks in steps, along its joints."""
    height, width = mortar.shape
    middle_yx = rng.choice(np.argwhere(mortar >= mortar.max()))
    half = _direction(rng) * width
    ends = np.rint([middle_yx[::-1] - half, middle_yx[::-1] + half]).astype(np.int32)
    band = np.zeros(mortar.shape, np.uint8)
    cv2.polylines(band, [ends], False, 1, thickness=max(2, round(width * rng.uniform(0.15, 0.4))))
    cover = mortar * band * (_noise((width, height), cells=12, rng=rng) > -1.3)
    _shade(pixels, cover * -rng.uniform(0.8, 0.98), blur_px=rng.uniform(0.5, 1.2))
    return cover > 0.5


def _draw_crack(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    height, width = pixels.shape[:2]
    canvas = np.zeros((height * _FINE, width * _FINE), np.uint8)
    side = min(canvas.shape)
    middle = rng.uniform(0.15, 0.85, size=2) * (width * _FINE, height * _FINE)
    half = _direction(rng) * side * rng.uniform(0.2, 0.8)
    path = _jagged(middle - half, middle + half, rng)
    is_wide = rng.random() < _WIDE_SHARE
    thickness = _FINE * (rng.uniform(4, 14) if is_wide else _log_uniform(rng, 0.7, 3.5))
    _stroke(canvas, path, thickness=thickness, rng=rng)
    if rng.random() < 0.3:
        fork = path[rng.integers(len(path))]
        branch = _jagged(fork, fork + _direction(rng) * side * rng.uniform(0.1, 0.4), rng)
        _stroke(canvas, branch, thickness=thickness * 0.7, rng=rng)

    cover = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA) / np.float32(255)
    # A real crack is filled with dust here and open there.
    openness = cv2.resize(rng.uniform(0.35, 1, size=(24, 24)).astype(np.float32), (width, height))
    # One that cannot be seen would teach that any rough surface is cracked.
    depth = max(_log_uniform(rng, 0.22, 0.85), min(_ABOVE_GRAIN * _grain(pixels), 0.95))
    if is_wide:
        openness = np.sqrt(openness)
        depth = rng.uniform(0.8, 1)
    _shade(pixels, cover * openness * -depth, blur_px=rng.uniform(0.4, 1.1))
    return cv2.GaussianBlur(cover, (0, 0), sigmaX=0.7) > 0.15


def _draw_joints(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """A straight joint, or the courses of masonry. Of those, it returns where the mortar is."""
    height, width = pixels.shape[:2]
    side = max(height, width)
    along_x, along_y = _direction(rng) if rng.random() < 0.3 else _upright(rng)
    y, x = np.mgrid[:height, :width].astype(np.float32)
    is_masonry = rng.random() < _MASONRY_SHARE
    # Mortar has no clean edge. A single joint has, or it could not be told from a crack.
    roughness_px = rng.uniform(0.1, 1.3 if is_masonry else 0.2)
    x += roughness_px * _noise((width, height), cells=32, rng=rng) - rng.uniform(0, width)
    y += roughness_px * _noise((width, height), cells=32, rng=rng) - rng.uniform(0, height)
    along = x * float(along_x) + y * float(along_y)
    across = y * float(along_x) - x * float(along_y)

    surface = pixels.astype(np.float32)
    half_width_px = _log_uniform(rng, 1, 8)
    to_joint = np.abs(across)
    if is_masonry:
        course_px = side * _log_uniform(rng, 0.1, 0.9)
        brick_px = course_px * rng.uniform(1.2, 3.5)
        half_width_px = course_px * rng.uniform(0.04, 0.13)
        courses = np.floor(across / course_px)
        along += courses * brick_px * rng.uniform(0.3, 0.7)
        bricks = np.floor(along / brick_px)
        to_joint = np.minimum(_to_a_multiple(across, course_px), _to_a_multiple(along, brick_px))
        tints = _brick_tints(rng).astype(np.float32)
        surface *= tints[(5 * courses + bricks).astype(int) % len(tints)]

    cover = (half_width_px - to_joint + 0.5).clip(0, 1)
    filling = pixels[::-1, ::-1] * np.float32(rng.uniform(0.55, 1.4))
    surface += cover[..., None] * (filling - surface)
    if is_masonry:
        for cells in (8, 24, 64, 160):  # weathering, from stains down to grain
            strength = rng.uniform(0, 0.22)
            surface *= 1 + strength * _noise((width, height), cells=cells, rng=rng)[..., None]
    pixels[:] = surface.clip(0, 255)
    # A sunken joint has a shadow along one edge, which is what looks most like a crack.
    shift_xy = (_direction(rng) * rng.uniform(1, 3)).round().astype(int)
    shadow = cover * (1 - np.roll(cover, shift_xy, axis=(1, 0)))
    _shade(pixels, shadow * rng.uniform(-0.7, 0), blur_px=rng.uniform(0.5, 1.5))
    return cover if is_masonry else None


def _grain(pixels: np.ndarray) -> float:
    """How much neighbouring pixels differ, as a share of their brightness."""
    green = pixels[..., 1].astype(np.float32)
    return float(np.abs(green - cv2.blur(green, (9, 9))).mean() / (green.mean() + 1))


def _brick_tints(rng: np.random.Generator) -> np.ndarray:
    """Factors for red, green and blue: of one clay or stone, with each brick a little different."""
    redness = rng.uniform(0, 1)
    clay = (1 - redness * np.array([0, 0.45, 0.6])) * rng.uniform(0.7, 1.4)
    return clay * rng.uniform(0.75, 1.2, size=(23, 1)) * rng.uniform(0.95, 1.05, size=(23, 3))


def _to_a_multiple(values: np.ndarray, step: float) -> np.ndarray:
    return np.abs(values - step * np.rint(values / step))


def _noise(size_wh: tuple[int, int], *, cells: int, rng: np.random.Generator) -> np.ndarray:
    return cv2.resize(rng.standard_normal((cells, cells), dtype=np.float32), size_wh)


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
