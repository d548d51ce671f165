"""Drawn pictures of cracked surfaces, for the demo and the tests."""

import cv2
import numpy as np


def surface(seed: int, size: tuple[int, int] = (192, 128)) -> np.ndarray:
    """A mottled RGB picture that differs for every seed."""
    rng = np.random.default_rng(seed)
    grey = np.full(size[::-1], rng.uniform(120, 180), np.float32)
    for cells, strength in ((4, 12), (16, 9), (48, 6)):
        noise = rng.normal(0, strength, (cells, cells)).astype(np.float32)
        grey += cv2.resize(noise, size, interpolation=cv2.INTER_CUBIC)
    return (grey[..., None] + rng.uniform(-8, 8, 3)).clip(0, 255).astype(np.uint8)


def cracked(seed: int, size: tuple[int, int] = (192, 128)) -> tuple[np.ndarray, np.ndarray]:
    """A surface with one wandering crack, and the crack's mask of 0 and 1."""
    rng = np.random.default_rng([seed, 1])
    angles = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.35, 14))
    path = np.cumsum(np.c_[np.cos(angles), np.sin(angles)], axis=0) * min(size) / 18
    points = path - path.mean(axis=0) + np.array(size) * rng.uniform(0.4, 0.6, 2)
    mask = np.zeros(size[::-1], np.uint8)
    cv2.polylines(mask, [points.astype(np.int32)], False, 1, 2)
    shade = 1 - 0.7 * cv2.GaussianBlur(mask.astype(np.float32), (0, 0), 0.6)
    return (surface(seed, size) * shade[..., None]).astype(np.uint8), mask
