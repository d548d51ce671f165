"""Frames of a video file, and the numbers in the names of frame files."""

import re
from collections.abc import Iterator

import cv2
import numpy as np

from structdamage.errors import BadInput


class Video:
    def __init__(self, path: str) -> None:
        self._capture = cv2.VideoCapture(path, cv2.CAP_FFMPEG)
        if not self._capture.isOpened():
            raise BadInput("corrupt-video", "it cannot be played; convert it to MP4 (H.264)")
        self.fps = self._capture.get(cv2.CAP_PROP_FPS) or None

    def __iter__(self) -> Iterator[np.ndarray]:
        """Upright RGB frames."""
        while True:
            _, frame = self._capture.read()
            if frame is None:
                return
            yield cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)


def frame_number(stem: str) -> int | None:
    """The last number in a name."""
    numbers = re.findall(r"[0-9]{1,18}", stem)
    return int(numbers[-1]) if numbers else None
