"""Undo a change of brightness, contrast or gamma between two pictures."""

from typing import NamedTuple

import cv2
import numpy as np

_LEVELS = np.arange(256, dtype=np.float32)
_SAMPLES_PER_SIDE = 48
_CLIPPED_ABOVE = 248
_CLIPPED_BELOW = 4
_FEWEST_SAMPLES = 32


class ToneCurve(NamedTuple):
    table: np.ndarray  # for each level of each colour
    gain: float  # by which it typically enlarges differences


def tone_curve(darker: np.ndarray, brighter: np.ndarray) -> ToneCurve:
    """The straight line or gamma curve that best maps one RGB picture to the other.

    A freer curve could explain a new crack away as a change of tone.
    """
    dark = _samples(darker)
    bright = _samples(brighter)
    is_unclipped = (bright.max(axis=1) < _CLIPPED_ABOVE) & (dark.min(axis=1) > _CLIPPED_BELOW)
    if is_unclipped.sum() > _FEWEST_SAMPLES:
        dark = dark[is_unclipped]
        bright = bright[is_unclipped]
    dark = _brightness(dark)
    bright = _brightness(bright)

    curves = [_line(dark, bright, _LEVELS)]
    curves.append(np.expm1(_line(np.log1p(dark), np.log1p(bright), np.log1p(_LEVELS))))
    best = min(curves, key=lambda curve: np.abs(np.interp(dark, _LEVELS, curve) - bright).sum())
    typical = min(int(dark.mean()), 254)
    table = np.rint(best).clip(0, 255).astype(np.uint8)
    return ToneCurve(table=table, gain=float(best[typical + 1] - best[typical]))


def _brightness(colours: np.ndarray) -> np.ndarray:
    """As JPEG and a grey copy weigh red, green and blue."""
    return colours @ np.array([0.299, 0.587, 0.114], np.float32)


def _samples(pixels: np.ndarray) -> np.ndarray:
    """Averages, since a resized or compressed copy has lost some of its finest contrast."""
    step = max(3, min(pixels.shape[:2]) // _SAMPLES_PER_SIDE)
    return cv2.blur(pixels, (5, 5))[::step, ::step].reshape(-1, 3).astype(np.float32)


def _line(before: np.ndarray, after: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """At `levels`, the straight line that matches mean and spread."""
    gain = np.clip((after.std() + 1e-3) / (before.std() + 1e-3), 0.4, 2.5)
    return (levels - before.mean()) * gain + after.mean()
