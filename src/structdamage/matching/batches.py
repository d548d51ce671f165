"""Split files into tasks, and decode each distinct file of a task once."""

import hashlib
import zlib
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from structdamage.imaging.decode import Luma, decode_luma
from structdamage.matching.fingerprint import DECODE_AT_LEAST, SIDE, thumbnail

T = TypeVar("T")
_FILES, _BYTES = 400, 8 << 20  # of an average task


def batches(items: Iterable[T], size_and_name: Callable[[T], tuple[int, str]]) -> list[list[T]]:
    """By size, so that identical files meet. Names decide the cuts, so a new file changes one task."""
    result: list[list[T]] = [[]]
    for item in sorted(items, key=size_and_name):
        size, name = size_and_name(item)
        result[-1].append(item)
        if zlib.crc32(name.encode(errors="replace")) / 2**32 < 1 / _FILES + size / _BYTES:
            result.append([])
    return list(filter(None, result))


class Decoder:
    """Decodes files and collects their thumbnails."""

    def __init__(self) -> None:
        self._same_size: dict[str, tuple[Luma, np.ndarray]] = {}
        self._size = -1
        self._kept: list[np.ndarray] = []

    def decode(self, data: bytes) -> tuple[str, Luma]:
        """The SHA-256 and reduced picture of a file, whose thumbnail is added."""
        if len(data) != self._size or len(self._same_size) > 64:
            self._same_size, self._size = {}, len(data)
        sha256 = hashlib.sha256(data).hexdigest()
        if sha256 not in self._same_size:
            luma = decode_luma(data, DECODE_AT_LEAST)
            self._same_size[sha256] = luma, thumbnail(luma)
        luma, small = self._same_size[sha256]
        self._kept.append(small)
        return sha256, luma

    def thumbnails(self) -> np.ndarray:
        return np.array(self._kept, np.float32).reshape(-1, SIDE, SIDE)
