"""Thumbnails, and what is computed from them in batches: the pHash and a finer signature."""

from functools import cache, lru_cache

import numpy as np

from structdamage.dataset.schema import SIGNATURE_SIDE
from structdamage.imaging.decode import Luma
from structdamage.imaging.turns import turn_pixels

SIDE = SIGNATURE_SIDE
DECODE_AT_LEAST = 48
_NOISE_VARIANCE = 0.25  # grey levels squared; weaker texture than this is not amplified
_BLANK_ENERGY = 0.1
_SIGNATURE_SCALE = np.float32(512)
_CACHED = 32  # thumbnails that fit the processor's cache


def thumbnail(luma: Luma) -> np.ndarray:
    """The upright picture at 32x32, as Pillow's Lanczos filter gives it."""
    width, height = luma.stored_size_wh
    rows = _lanczos(luma.pixels.shape[0], height / luma.reduction).T
    columns = _lanczos(luma.pixels.shape[1], width / luma.reduction)
    return turn_pixels(rows @ luma.pixels.astype(np.float32) @ columns, luma.turn)


def phashes(thumbnails: np.ndarray) -> np.ndarray:
    """imagehash's pHash as 64-bit integers, whose hex form is imagehash's string."""
    cosines = _cosines()[:8]
    low = (cosines @ np.rint(thumbnails).clip(0, 255) @ cosines.T).reshape(-1, 64)
    low = low.round(1)  # or rounding noise would pick the bits of a flat picture
    bits = low > np.median(low, axis=1, keepdims=True)
    return np.packbits(bits, axis=1).view(">u8")[:, 0]


def signatures(thumbnails: np.ndarray) -> np.ndarray:
    """The DCT of each thumbnail's texture, with local contrast evened out; zero when blank.

    Evening out keeps a shared horizon or one dark crack from dominating a comparison.
    """
    basis = _cosines() / np.linalg.norm(_cosines(), axis=1, keepdims=True)
    result = np.empty(thumbnails.shape, np.int8)
    for start in range(0, len(thumbnails), _CACHED):
        block = thumbnails[start : start + _CACHED]
        detail = block - _on_both_axes(_gaussian(1.0), block)
        detail /= np.sqrt(_on_both_axes(_gaussian(3.0), np.square(detail)) + _NOISE_VARIANCE)
        energy = np.sqrt(_energy(detail))[:, None, None]
        has_texture = energy > _BLANK_ENERGY * SIDE
        detail *= np.where(has_texture, _SIGNATURE_SCALE / np.maximum(energy, 1e-6), 0)
        result[start : start + _CACHED] = np.rint(_on_both_axes(basis, detail)).clip(-127, 127)
    return result


def _on_both_axes(matrix: np.ndarray, pictures: np.ndarray) -> np.ndarray:
    return matrix @ pictures @ matrix.T.copy()


def similarity(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of signatures: the best correlation, and the turn of `second` that gives it.

    A mirror only changes the signs of a DCT, and a transpose transposes it.
    """
    count, side, _ = second.shape
    transposed = np.ascontiguousarray(second.transpose(0, 2, 1))
    first = first.astype(np.float32)
    second = second.astype(np.float32)
    signs = _mirror_signs(side)
    mirrors = (first * second).reshape(count, side * side) @ signs
    transposed_mirrors = (first * transposed).reshape(count, side * side) @ signs
    by_turn = np.hstack([mirrors, transposed_mirrors])
    norms = np.sqrt(_energy(first) * _energy(second))
    return by_turn.max(axis=1) / np.maximum(norms, 1), by_turn.argmax(axis=1)


def _energy(pictures: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nij->n", pictures, pictures)


@cache
def _mirror_signs(side: int) -> np.ndarray:
    y, x = (-1) ** np.indices((side, side)).reshape(2, -1)
    return np.stack([x * x, x, y, x * y], axis=1).astype(np.float32)


@cache
def _cosines() -> np.ndarray:
    frequency, position = np.indices((SIDE, SIDE))
    return np.cos(np.pi * frequency * (position + 0.5) / SIDE).astype(np.float32)


@cache
def _gaussian(sigma: float) -> np.ndarray:
    rows, columns = np.indices((SIDE, SIDE))
    return _rows_sum_to_one(np.exp(-0.5 * ((rows - columns) / sigma) ** 2))


@lru_cache(maxsize=256)
def _lanczos(length: int, extent: float) -> np.ndarray:
    """Resampling weights. Honouring a fractional `extent` keeps mirrored copies aligned."""
    step = extent / SIDE
    centres = (np.arange(SIDE)[:, None] + 0.5) * step
    x = (np.arange(length) + 0.5 - centres) / max(step, 1)
    coverage = np.minimum(extent - np.arange(length), 1)
    kernel = np.where(np.abs(x) < 3, np.sinc(x) * np.sinc(x / 3), 0)
    return _rows_sum_to_one(kernel * coverage).T.copy()


def _rows_sum_to_one(weights: np.ndarray) -> np.ndarray:
    weights = weights / weights.sum(axis=1, keepdims=True)
    # Denormal weights would slow every product a hundredfold.
    return np.where(np.abs(weights) < 1e-7, 0, weights).astype(np.float32)
