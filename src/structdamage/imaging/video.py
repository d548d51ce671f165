"""Frames of a video file, and the numbers in the names of frame files."""

import os
import re
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from structdamage.errors import BadInput

_NUMBER = re.compile("[0-9]{1,18}")


class Video:
    """Its frames can be gone through once. After that, `shortfall` tells if some were missing."""

    def __init__(self, path: str) -> None:
        # Absolute, or FFmpeg would take a name with a colon for an address.
        self._capture = cv2.VideoCapture(os.path.abspath(path), cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise BadInput(
                "corrupt-video", "it cannot be played; copy it again, or convert it to MP4 (H.264)"
            )
        self.fps = self._capture.get(cv2.CAP_PROP_FPS) or None
        self.shortfall: BadInput | None = None

    def __iter__(self) -> Iterator[np.ndarray]:
        """Upright RGB frames."""
        stated_count = round(self._capture.get(cv2.CAP_PROP_FRAME_COUNT))
        count = 0
        last_time_s = 0.0
        try:
            while (frame := self._capture.read()[1]) is not None:
                count += 1
                last_time_s = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
                yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
        finally:
            self._capture.release()  # Windows cannot replace or delete an open file
        # Some formats state a duration, which at a varying rate is filled by fewer frames.
        count_by_time = round(last_time_s * (self.fps or 0)) + 1
        if not count or (count < stated_count and count_by_time < stated_count):
            self.shortfall = BadInput(
                "frames-missing",
                f"the video states {max(stated_count, 0):,} frames, but only {count:,} can be read;"
                " unless it was trimmed, it is cut short or damaged, so copy it again",
            )


def numbers_in(stem: str) -> tuple[int, ...]:
    return tuple(map(int, _NUMBER.findall(stem)))


def frame_number(stem: str, place: int = -1) -> int | None:
    """The number at this place in a name; by default the last. `counting_place` finds the place."""
    numbers = numbers_in(stem)
    return numbers[place] if -len(numbers) <= place < len(numbers) else None


def counting_place(stems: Sequence[str]) -> int:
    """Which of the numbers in the names of one recording's frames counts them, as an index.

    The one that tells most names apart, so not the 2 of `001_cam2`. Of several, the one with the
    smallest steps, so not a load or a time; then one with zeros before it; then the last.
    """
    digits_by_name = [_NUMBER.findall(stem) for stem in stems]
    most = max(map(len, digits_by_name), default=0)

    def merit(place: int) -> tuple[int, int, bool]:
        texts = [digits[place] for digits in digits_by_name if -len(digits) <= place < len(digits)]
        values = set(map(int, texts))
        is_padded = any(len(text) > 1 and text.startswith("0") for text in texts)
        return len(values), min(values) - max(values), is_padded

    places = [*range(-1, -most - 1, -1), *range(most)]
    return max(places, key=merit, default=-1)
