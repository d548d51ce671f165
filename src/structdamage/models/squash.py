"""A picture as a classifier sees it. Needs no torch."""

import numpy as np
from PIL import Image


def squashed(image: Image.Image, side_px: int) -> np.ndarray:
    """As timm's evaluation transform gives it for our checkpoints."""
    return np.asarray(image.resize((side_px, side_px), Image.Resampling.BICUBIC))
