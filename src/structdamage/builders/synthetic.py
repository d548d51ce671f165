"""Drawn pictures of cracked surfaces, for the demo and the tests. Sizes are width, height."""

import cv2
import numpy as np

# The mottling, from coarse to fine: cells across the picture -> strength in grey levels
_MOTTLING = {4: 12, 16: 9, 48: 6}
_CRACK_STEPS = 14


def surface(seed: int, size: tuple[int, int] = (192, 128)) -> np.ndarray:
    """A mottled RGB picture that differs for every seed."""
    width, height = size
    rng = np.random.default_rng(seed)
    grey = np.full((height, width), rng.uniform(120, 180), np.float32)
    for cells, strength in _MOTTLING.items():
        noise = rng.normal(0, strength, size=(cells, cells)).astype(np.float32)
        grey += cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    colour_cast = rng.uniform(-8, 8, size=3)
    return (grey[..., None] + colour_cast).clip(0, 255).astype(np.uint8)


def cracked(seed: int, size: tuple[int, int] = (192, 128)) -> tuple[np.ndarray, np.ndarray]:
    """A surface with one wandering crack, and the crack's mask of 0 and 1."""
    width, height = size
    mask = np.zeros((height, width), np.uint8)
    cv2.polylines(mask, [_wandering_line(seed, size)], isClosed=False, color=1, thickness=2)
    soft_mask = cv2.GaussianBlur(mask.astype(np.float32), ksize=(0, 0), sigmaX=0.6)
    shade = 1 - 0.7 * soft_mask
    pixels = (surface(seed, size) * shade[..., None]).astype(np.uint8)
    return pixels, mask


def _wandering_line(seed: int, size_wh: tuple[int, int]) -> np.ndarray:
    """Its (x, y) points, around the middle of the picture."""
    rng = np.random.default_rng([seed, 1])
    first_heading = rng.uniform(0, 2 * np.pi)
    headings = first_heading + np.cumsum(rng.normal(0, 0.35, size=_CRACK_STEPS))
    unit_steps = np.column_stack([np.cos(headings), np.sin(headings)])
    points = np.cumsum(unit_steps, axis=0) * min(size_wh) / 18
    centre = np.array(size_wh) * rng.uniform(0.4, 0.6, size=2)
    return (points - points.mean(axis=0) + centre).astype(np.int32)
