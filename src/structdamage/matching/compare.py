"""The last check of a suspected copy: is all that differs explained by how it was saved?

The difference is taken apart as a JPEG is, into the low frequencies of 8x8 blocks. A file's own
tables say how far its encoding can have moved each of those. Sensor noise moves them all by more,
and a new crack or patch moves a few by much more.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from PIL import Image

from structdamage.imaging.exposure import Exposure
from structdamage.imaging.turns import Size, compose, inverse, turn_pixels
from structdamage.matching.tone import ToneCurve, tone_curve

_BLOCK = 8
_LOW = 4  # frequencies along each side of a block
_EQUAL_UP_TO = 2  # levels
# In the units of a JPEG's coefficients, in which a block's mean counts 8 times
_ROUNDING = 1.0  # the usual error of whole levels, and of an earlier save at high quality
_NOISE_SLACK = 1.25
_PEAK_PER_NOISE = 5.0
_PEAK_FLOOR = 3.0
_SHADING = 3 * _BLOCK  # a tone curve fits a block's mean no better
# Shares of a block's own contrast
_MOST_TONE_ERROR = 0.08
_SHIFTED_BLOCKS_ERROR = 0.05
_RESAMPLING_ERROR = 0.3
# Of the colour, in levels
_COLOUR_FLOOR = 5.0
_COLOUR_ERROR = 0.6  # of the change of colour nearby, since files keep colour coarsely
_POOLED_COLOUR_FLOOR = 3.5
_POOLED_COLOUR_ERROR = 0.1
_THREE_BY_THREE = np.ones((3, 3), np.uint8)
_EQUAL_SHARES = np.full(_BLOCK, 1 / _BLOCK, np.float32)
_BAND_PX = 1 << 16  # compared at once; they stay in the processor's cache

# Any antialiased filter is close to the first. The others alias, each in its own way.
_SHRINKERS: list[Callable[[np.ndarray, Size], np.ndarray]] = [
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BICUBIC)),
    lambda pixels, size: cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR),
    lambda pixels, size: np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.NEAREST)),
]


def _cosines() -> np.ndarray:
    frequency, position = np.indices((_LOW, _BLOCK))
    cosines = np.cos(np.pi * frequency * (position + 0.5) / _BLOCK)
    return (cosines / np.linalg.norm(cosines, axis=1, keepdims=True)).astype(np.float32)


_COSINES = _cosines()


@dataclass
class _Side:
    pixels: np.ndarray
    steps: np.ndarray  # of the low frequencies, as they act on these pixels

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(self.pixels, cv2.COLOR_RGB2GRAY)


def same_picture(first: Exposure, second: Exposure, turn: int) -> bool:
    """Whether they differ only by encoding, size and tone. `turn` lays the second on the first."""
    if first.has_more_frames or second.has_more_frames:
        return False  # the rest was not compared
    to_first = compose(compose(second.turn, turn), inverse(first.turn))
    # They are compared on the blocks of the one that lost more.
    if _loss(second) > _loss(first):
        return _is_copy(second, first, inverse(to_first))
    return _is_copy(first, second, to_first)


def _loss(exposure: Exposure) -> tuple[int, float]:
    return -exposure.pixels.size, float(exposure.steps[:_LOW, :_LOW].sum())


def _is_copy(poorer: Exposure, better: Exposure, turn: int) -> bool:
    ours = _Side(poorer.pixels, poorer.steps[:_LOW, :_LOW])
    steps = better.steps[:_LOW, :_LOW]
    theirs = _Side(turn_pixels(better.pixels, turn), np.maximum(steps, steps.T))
    if ours.pixels.shape == theirs.pixels.shape:
        # Most pairs differ in their first rows already.
        if all(_are_equal(ours.pixels[:rows], theirs.pixels[:rows]) for rows in (32, None)):
            return True
        # A turn shifts their blocks against ours, so their fine errors show as coarse ones.
        is_shifted = turn != 0 and theirs.steps.any()
        return _same_at_one_size(ours, theirs, _SHIFTED_BLOCKS_ERROR if is_shifted else 0)
    return any(
        _same_at_one_size(small_ours, small_theirs, contrast_error=_RESAMPLING_ERROR)
        for small_ours, small_theirs in _shrunk(ours, theirs)
    )


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return cv2.norm(first, second, cv2.NORM_INF) <= _EQUAL_UP_TO


def _shrunk(*sides: _Side) -> Iterator[list[_Side]]:
    """Both at the smaller width and height, by each way of shrinking."""
    height = min(side.pixels.shape[0] for side in sides)
    width = min(side.pixels.shape[1] for side in sides)
    for shrink in _SHRINKERS:
        pair = []
        for side in sides:
            if side.pixels.shape[:2] != (height, width):
                scale = (3 * width * height / side.pixels.size) ** 0.5
                side = _Side(shrink(side.pixels, (width, height)), side.steps * scale)
            pair.append(side)
        yield pair


def _same_at_one_size(ours: _Side, theirs: _Side, contrast_error: float) -> bool:
    our_mean = cv2.mean(ours.grey)[0]
    their_mean = cv2.mean(theirs.grey)[0]
    if abs(our_mean - their_mean) < 1 and _same_in_one_tone(ours, theirs, contrast_error):
        return True
    # Only the darker one can be mapped onto the other, which may have clipped at white.
    if our_mean < their_mean:
        curve = tone_curve(ours.pixels, theirs.pixels)
        ours = _brightened(ours, curve)
    else:
        curve = tone_curve(theirs.pixels, ours.pixels)
        theirs = _brightened(theirs, curve)
    tone_error = min(_MOST_TONE_ERROR, abs(curve.gain - 1) / 2)
    return _same_in_one_tone(ours, theirs, max(contrast_error, tone_error))


def _brightened(side: _Side, curve: ToneCurve) -> _Side:
    return _Side(cv2.LUT(side.pixels, curve.table), side.steps * curve.gain)


def _same_in_one_tone(ours: _Side, theirs: _Side, contrast_error: float) -> bool:
    return _same_brightness(ours, theirs, contrast_error) and _same_colour(ours, theirs)


def _same_brightness(ours: _Side, theirs: _Side, contrast_error: float) -> bool:
    height, width = ours.grey.shape
    band_rows = _BLOCK * max(1, _BAND_PX // (_BLOCK * width))
    squares = np.zeros(_LOW**2)
    peaks = np.zeros(_LOW**2)
    block_count = 0
    for top in range(0, height, band_rows):
        band = slice(top, top + band_rows)
        difference = _unexcused(ours.grey[band], theirs.grey[band], contrast_error)
        squares += np.einsum("fb,fb->f", difference, difference)
        peaks = np.maximum(peaks, difference.max(axis=1))
        block_count += difference.shape[1]

    our_steps = ours.steps.ravel()
    their_noise = np.hypot(theirs.steps.ravel() / 12**0.5, _ROUNDING)  # of rounding to a step
    noise = np.sqrt(squares / block_count)
    expected = np.hypot(our_steps / 12**0.5, their_noise)
    if noise[1:].sum() > _NOISE_SLACK * expected[1:].sum():
        return False  # a second exposure

    # Rounding moves a frequency by half a step at most; on other blocks than ours, it is noise.
    their_peak = np.maximum(
        theirs.steps.ravel() / 2, _PEAK_PER_NOISE * np.minimum(noise, their_noise)
    )
    explained = our_steps / 2 + their_peak + _PEAK_FLOOR
    explained[0] = _SHADING + our_steps[0] / 2
    return bool((peaks <= explained).all())


def _unexcused(our_grey: np.ndarray, their_grey: np.ndarray, contrast_error: float) -> np.ndarray:
    """For each low frequency, how far they differ in each block."""
    in_pixels = cv2.subtract(our_grey, their_grey, dtype=cv2.CV_32F)
    difference = np.abs(_frequencies(_in_whole_blocks(in_pixels, cv2.BORDER_CONSTANT)))
    if not contrast_error:
        return difference
    # The lower of the two contrasts, or a new crack would excuse itself.
    contrast = np.minimum(_contrast(our_grey), _contrast(their_grey))
    return np.maximum(difference - contrast_error * contrast, 0)


def _in_whole_blocks(grey: np.ndarray, border: int) -> np.ndarray:
    height, width = grey.shape
    if not height % _BLOCK and not width % _BLOCK:
        return grey
    return cv2.copyMakeBorder(grey, 0, -height % _BLOCK, 0, -width % _BLOCK, border)


def _frequencies(grey: np.ndarray) -> np.ndarray:
    """For each low frequency, its strength in each block."""
    down = _COSINES @ grey.reshape(-1, _BLOCK, grey.shape[1])
    both = _COSINES @ down.reshape(-1, _BLOCK).T
    return both.reshape(_LOW, len(down), _LOW, -1).transpose(2, 0, 1, 3).reshape(_LOW**2, -1)


def _contrast(grey: np.ndarray) -> np.ndarray:
    """Of each block: the root of the energy of all its frequencies."""
    values = _in_whole_blocks(grey, cv2.BORDER_REPLICATE).astype(np.float32)
    mean = _block_means(values)
    return _BLOCK * np.sqrt(np.maximum(_block_means(values * values) - mean * mean, 0))


def _block_means(values: np.ndarray) -> np.ndarray:
    down = _EQUAL_SHARES @ values.reshape(-1, _BLOCK, values.shape[1])
    return down.reshape(-1, _BLOCK) @ _EQUAL_SHARES


def _same_colour(ours: _Side, theirs: _Side) -> bool:
    colours = [_block_colours(ours.pixels), _block_colours(theirs.pixels)]
    weaker, stronger = sorted((np.abs(colour) for colour in colours), key=np.max)
    if not weaker.any():
        # A grey copy. But if the other is grey too outside some stains, those may be new.
        is_mostly_grey = np.median(stronger.max(axis=2)) == 0
        return not (is_mostly_grey and stronger.max() > _COLOUR_FLOOR)
    changes = [cv2.morphologyEx(colour, cv2.MORPH_GRADIENT, _THREE_BY_THREE) for colour in colours]
    change = np.minimum(*changes)
    difference = colours[0] - colours[1]
    if (np.abs(difference) > _COLOUR_FLOOR + _COLOUR_ERROR * change).any():
        return False
    # Over several blocks the errors of encoding cancel, and a stain does not.
    pooled = np.abs(cv2.blur(difference, (3, 3)))
    return bool((pooled <= _POOLED_COLOUR_FLOOR + _POOLED_COLOUR_ERROR * change).all())


def _block_colours(pixels: np.ndarray) -> np.ndarray:
    """How red and how blue each block is; 0 for grey."""
    for _ in range(3):  # halving is far quicker than any other reduction
        size_wh = max(1, pixels.shape[1] // 2), max(1, pixels.shape[0] // 2)
        even = pixels[: 2 * size_wh[1], : 2 * size_wh[0]]
        pixels = cv2.resize(even, size_wh, interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., 1:].astype(np.float32) - 128
