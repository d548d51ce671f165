"""Split files into tasks, and decode each distinct file of a task once."""

import hashlib
import zlib
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np

from structdamage.imaging.decode import Luma, decode_luma
from structdamage.matching.fingerprint import DECODE_AT_LEAST, SIDE, thumbnail

T = TypeVar("T")
_AVERAGE_TASK_FILES = 400
_AVERAGE_TASK_BYTES = 8 << 20
_REMEMBERED_FILES = 64


def batches(items: Iterable[T], size_and_name: Callable[[T], tuple[int, str]]) -> list[list[T]]:
    """By size, so that identical files meet. Names decide the cuts, so a new file changes one task."""
    result: list[list[T]] = [[]]
    for item in sorted(items, key=size_and_name):
        size_bytes, name = size_and_name(item)
        result[-1].append(item)
        draw = zlib.crc32(name.encode(errors="replace")) / 2**32
        chance_of_a_cut = 1 / _AVERAGE_TASK_FILES + size_bytes / _AVERAGE_TASK_BYTES
        if draw < chance_of_a_cut:
            result.append([])
    return [batch for batch in result if batch]


class Decoder:
    """Decodes files and collects their thumbnails."""

    def __init__(self) -> None:
        # Files come in order of size, so only those of the current size can recur.
        self._size_bytes = -1
        self._decoded: dict[str, tuple[Luma, np.ndarray]] = {}
        self._thumbnails: list[np.ndarray] = []

    def decode(self, data: bytes) -> tuple[str, Luma]:
        """The SHA-256 and reduced picture of a file, whose thumbnail is added."""
        if len(data) != self._size_bytes or len(self._decoded) > _REMEMBERED_FILES:
            self._size_bytes = len(data)
            self._decoded = {}
        sha256 = hashlib.sha256(data).hexdigest()
        if sha256 not in self._decoded:
            luma = decode_luma(data, DECODE_AT_LEAST)
            self._decoded[sha256] = luma, thumbnail(luma)
        luma, small = self._decoded[sha256]
        self._thumbnails.append(small)
        return sha256, luma

    def thumbnails(self) -> np.ndarray:
        return np.array(self._thumbnails, np.float32).reshape(-1, SIDE, SIDE)
