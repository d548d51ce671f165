"""From the texture around a point to a binary code, and to the cells in which to look for it."""

import numpy as np

CODE_BYTES = 16
CELLS_PER_DIGIT = 64  # a cell has three digits; a small search uses only the first ones
_DIRECTIONS = CELLS_PER_DIGIT // 2
_CODE_BITS = 8 * CODE_BYTES
_SHARED_PATTERN_DAMPING = 0.7
_LINE_SYMMETRY = 0.42


def rings(samples_by_radius: dict[float, int]) -> np.ndarray:
    """Places around 0, as complex numbers, that are symmetric about the x axis."""
    places = [
        radius * np.exp(2j * np.pi * (np.arange(count) + 0.5) / count)
        for radius, count in samples_by_radius.items()
    ]
    return np.concatenate(places).astype(np.complex64)


_PLACES = rings({2.2: 6, 4.0: 12, 5.8: 16, 7.5: 18})
_OPPOSITE = np.abs(_PLACES[:, None] + _PLACES).argmin(axis=1)
# A point's (position, x axis, y axis) times this gives the places to sample.
PATTERN = np.stack([np.ones(len(_PLACES)), _PLACES.real, _PLACES.imag]).astype(np.complex64)


def _projection() -> np.ndarray:
    """Fixed random directions, which mostly ignore what every point has in common."""
    rng = np.random.default_rng(0)
    size = len(_PLACES)
    block_count = _CODE_BITS // _DIRECTIONS + 3
    blocks = [np.linalg.qr(rng.normal(size=(size, _DIRECTIONS)))[0] for _ in range(block_count)]
    # Every point is a spot with a halo, and is brighter along its x axis.
    radius = np.abs(_PLACES)
    shared = np.stack([radius < 3, (radius > 3) & (radius < 5), _PLACES.real / radius], axis=1)
    shared /= np.linalg.norm(shared, axis=0)
    damping = np.eye(size) - _SHARED_PATTERN_DAMPING * shared @ shared.T
    return (damping @ np.hstack(blocks)).astype(np.float32)


_PROJECTION = _projection()


def is_on_a_line(samples: np.ndarray) -> np.ndarray:
    """A crack or an edge looks the same upside down, and the same in thousands of pictures."""
    symmetry = np.einsum("ij,ij->i", samples, samples[:, _OPPOSITE])
    return symmetry > _LINE_SYMMETRY * np.einsum("ij,ij->i", samples, samples)


def encode(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of samples: its code, its cell, and the next best of the first two digits."""
    projected = samples @ _PROJECTION
    code = np.packbits(projected[:, :_CODE_BITS] > 0, axis=1)

    # A digit is the direction, with its sign, that the samples lie closest to.
    along = projected[:, _CODE_BITS:].reshape(-1, _DIRECTIONS)
    closeness = np.abs(along)
    rows = np.arange(len(along))
    digits = []
    for _ in ("best", "next best"):
        direction = closeness.argmax(axis=1)
        closeness[rows, direction] = 0
        digits.append((2 * direction + (along[rows, direction] < 0)).reshape(-1, 3))
    return code, digits[0], digits[1][:, :2]
