"""A picture as a classifier or a detector sees it. Needs no torch."""

import numpy as np
from PIL import Image

from structdamage.imaging.decode import Reduced, decode_reduced_rgb


def squashed(pixels: np.ndarray, side_px: int) -> np.ndarray:
    """As timm's evaluation transform gives it for our checkpoints."""
    return np.asarray(Image.fromarray(pixels).resize((side_px, side_px), Image.Resampling.BICUBIC))


def decode_to_squash(data: bytes, side_px: int) -> Reduced:
    """A large JPEG decodes faster at a reduced size. At twice the side, squashing hides that."""
    return decode_reduced_rgb(data, at_least=2 * side_px)
