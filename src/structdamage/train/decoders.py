"""From a stored row to the arrays that the pixel cache keeps of it.

The cache is keyed by the code of this module and of those that it imports, so it holds nothing
else. Workers import it too, and start much sooner without torch.
"""

from typing import Any

import numpy as np

from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.encode import decode_png
from structdamage.models.squash import decode_to_squash, squashed
from structdamage.taxonomy import BACKGROUND, IGNORE

ANCHORS = 64  # points on a mask's objects, around which crops are taken
COORDINATE = np.dtype("<i4")
FILE_LENGTH = np.dtype("<i8")


def square(row: dict[str, Any], side_px: int) -> list[np.ndarray]:
    return [squashed(decode_to_squash(row["image"]["bytes"], side_px).pixels, side_px)]


def whole_with_mask(row: dict[str, Any]) -> list[np.ndarray]:
    """Its anchors, and then red, green, blue and the mask of each pixel.

    Without a mask: the length of its file, and that file. Such rows are many, and seldom drawn.
    """
    data = row["image"]["bytes"]
    if not row["mask"]:
        return [np.array([len(data)], FILE_LENGTH), np.frombuffer(data, np.uint8)]
    mask = decode_png(row["mask"]["bytes"])
    return [_choose_anchors(mask).astype(COORDINATE), np.dstack([decode_rgb(data), mask])]


def _choose_anchors(mask: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(0)
    on_objects = np.argwhere((mask != BACKGROUND) & (mask != IGNORE))
    if len(on_objects):
        return rng.choice(on_objects, ANCHORS)
    return rng.integers(mask.shape, size=(ANCHORS, 2))
