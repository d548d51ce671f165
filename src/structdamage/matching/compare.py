"""The last check of a suspected copy, at the smaller image's full resolution."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

# In grey levels. Differences are taken between 3x3 averages, which keep much of a thin line
# and cancel most compression noise.
_FLOOR = 4
_PER_NOISE = 5.0
_PER_CONTRAST = 0.15  # resampling and compression err most at edges
_MAX_NOISE = 4.0
_MAX_SHADING = 25.0
_MAX_NOISE_PER_TEXTURE = 0.75  # two plain surfaces differ by all the texture they have
_NEAR = (3, 3)
_AROUND = (15, 15)
_SUM = _NEAR[0] * _NEAR[1]  # 16-bit sums stand in for averages
# Any antialiased filter is close to the first. The others alias, each in its own way.
_SHRINKERS: list[Callable[[np.ndarray, tuple[int, int]], np.ndarray]] = [
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)),
    lambda pixels, size: cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR),
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)),
]


def same_picture(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two grey images, already turned alike, differ only by encoding, size and tone."""
    size = min(first.shape[1], second.shape[1]), min(first.shape[0], second.shape[0])
    if first.shape == second.shape:
        return _same_at_one_size(first, second)
    for shrink in _SHRINKERS:
        small_first = first if first.shape[::-1] == size else shrink(first, size)
        small_second = second if second.shape[::-1] == size else shrink(second, size)
        if _same_at_one_size(small_first, small_second):
            return True
    return False


def _same_at_one_size(first: np.ndarray, second: np.ndarray) -> bool:
    return _nearly_equal(first, second) or _equal_but_for_tone_and_noise(first, second)


def _nearly_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """The cheap, common case: a copy saved again at good quality."""
    rows = first[::4]
    texture = cv2.norm(rows[:, 2:], rows[:, :-2], cv2.NORM_L1) if rows.shape[1] > 2 else 0
    if cv2.norm(rows, second[::4], cv2.NORM_L1) > texture * 2 / 3:
        return False
    if cv2.norm(first, second, cv2.NORM_INF) <= 2 * _FLOOR:
        return True
    first = cv2.blur(first, _NEAR)
    second = cv2.blur(second, _NEAR)
    offset = abs(cv2.mean(first)[0] - cv2.mean(second)[0])
    noise = cv2.norm(first, second, cv2.NORM_L1) / first.size - offset
    return noise <= 1 and cv2.norm(first, second, cv2.NORM_INF) <= _FLOOR + _PER_NOISE * noise


def _equal_but_for_tone_and_noise(first: np.ndarray, second: np.ndarray) -> bool:
    # Only the darker one can be mapped onto the other, which may have clipped at white.
    darker, brighter = sorted((first, second), key=lambda pixels: cv2.mean(pixels)[0])
    darker = cv2.LUT(darker, _tone_curve(darker, brighter))
    difference = _sum_near(cv2.subtract(darker, brighter, dtype=cv2.CV_16S))
    shading = cv2.blur(difference, _AROUND)
    residual = cv2.absdiff(difference, shading)
    noise = cv2.mean(residual)[0] / _SUM
    if noise > _MAX_NOISE or cv2.norm(shading, cv2.NORM_INF) / _SUM > _MAX_SHADING:
        return False
    del difference, shading
    smooth = _sum_near(darker)
    texture = cv2.mean(cv2.absdiff(smooth, cv2.blur(smooth, _AROUND)))[0] / _SUM
    if noise > _MAX_NOISE_PER_TEXTURE * texture:
        return False
    # The lower of the two contrasts, or a new crack would excuse itself.
    square = np.ones((5, 5), np.uint8)
    contrast = cv2.min(
        cv2.morphologyEx(darker, cv2.MORPH_GRADIENT, square),
        cv2.morphologyEx(brighter, cv2.MORPH_GRADIENT, square),
    )
    excess = cv2.addWeighted(residual, 1 / _SUM, contrast, -_PER_CONTRAST, 0, dtype=cv2.CV_32F)
    return bool(excess[1:-1, 1:-1].max(initial=0) <= _FLOOR + _PER_NOISE * noise)


def _sum_near(pixels: np.ndarray) -> np.ndarray:
    return cv2.boxFilter(pixels, cv2.CV_16S, _NEAR, normalize=False)


def _tone_curve(darker: np.ndarray, brighter: np.ndarray) -> np.ndarray:
    """The straight line or gamma curve that best maps one to the other, as a look-up table.

    A freer curve could explain a new crack away as a change of tone.
    """
    step = max(1, min(darker.shape) // 48)
    dark = cv2.blur(darker, _NEAR)[::step, ::step].ravel().astype(np.intp)
    bright = cv2.blur(brighter, _NEAR)[::step, ::step].ravel().astype(np.intp)
    is_unclipped = (bright < 250) & (dark > 4)
    if is_unclipped.sum() > 32:
        dark = dark[is_unclipped]
        bright = bright[is_unclipped]
    levels = np.arange(256, dtype=np.float32)

    def match(scale: np.ndarray) -> np.ndarray:
        """The straight line, on this scale of grey levels, that matches mean and spread."""
        before = scale[dark]
        after = scale[bright]
        gain = np.clip((after.std() + 1e-3) / (before.std() + 1e-3), 0.4, 2.5)
        return np.interp((scale - before.mean()) * gain + after.mean(), scale, levels)

    curves = match(levels), match(np.log1p(levels))
    best = min(curves, key=lambda curve: np.abs(curve[dark] - bright).sum())
    return np.rint(best).astype(np.uint8)
