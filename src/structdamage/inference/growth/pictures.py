"""Masks and overlays by which a person can check a growth curve."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from structdamage.inference.growth.following import Followed

_OLD, _NEW = 1, 2  # in a mask
_COLOURS = np.array([(0, 0, 0), (0, 160, 255), (255, 0, 0)], np.uint8)


class Pictures:
    """All are aligned with the first frame that was used."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / "masks").mkdir()
        (folder / "overlays").mkdir()
        self._first: np.ndarray | None = None
        self._last: np.ndarray | None = None

    def add(self, followed: Followed) -> None:
        name = f"{followed.view.frame.number:06}"
        mask = np.where(followed.new, _NEW, followed.cracks * _OLD).astype(np.uint8)
        image = Image.fromarray(mask)
        image.putpalette(_COLOURS.tobytes())
        image.save(self._folder / "masks" / f"{name}.png", compress_level=1)
        self._last = _outlined(followed.view.pixels, mask, is_seen=followed.view.is_seen)
        Image.fromarray(self._last).save(self._folder / "overlays" / f"{name}.jpg", quality=90)
        if self._first is None:
            self._first = self._last

    def finish(self) -> None:
        """The first and the last side by side."""
        assert self._first is not None and self._last is not None
        both = np.hstack([self._first, self._last])
        Image.fromarray(both).save(self._folder / "overlay.jpg", quality=90)


def _outlined(pixels: np.ndarray, mask: np.ndarray, *, is_seen: np.ndarray) -> np.ndarray:
    """Outlines, since a tint would hide whether there is a crack beneath it."""
    overlay = pixels * is_seen[..., None]
    thickness_px = 1 + max(mask.shape) // 1500
    around = cv2.dilate(mask, np.ones((3, 3), np.uint8), iterations=2 + thickness_px)
    is_line = (around > 0) & (cv2.dilate(mask, np.ones((5, 5), np.uint8)) == 0)
    overlay[is_line] = _COLOURS[around[is_line]]
    return overlay
