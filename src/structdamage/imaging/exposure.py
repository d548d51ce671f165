"""A picture's colour pixels as stored, with what its encoding may have done to them."""

import io
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from structdamage.imaging.containers import JPEG_START, jpeg_may_be_turned
from structdamage.imaging.decode import _jpeg_turn, open_image, to_8_bits

_LOSSLESS_STEPS = np.zeros((8, 8), np.float32)
_OTHER_LOSSY_STEPS = np.full((8, 8), 8, np.float32)  # about a JPEG of quality 70
_OTHER_LOSSY_FORMATS = ("WEBP", "HEIF", "AVIF", "JPEG2000")


class Exposure(NamedTuple):
    pixels: np.ndarray  # RGB, in the frame in which a JPEG's blocks start at the corner
    turn: int  # makes it upright
    steps: np.ndarray  # to which each frequency of a block's brightness was rounded


def decode_exposure(data: bytes) -> Exposure:
    if data.startswith(JPEG_START):
        try:
            pixels = simplejpeg.decode_jpeg(data, colorspace="RGB")
            header = Image.open(io.BytesIO(data), formats=["JPEG"])
        except (ValueError, KeyError, OSError):
            pass  # an unusual kind, which Pillow decodes
        else:
            turn = _jpeg_turn(data) if jpeg_may_be_turned(data) else 0
            return Exposure(pixels=pixels, turn=turn, steps=_steps(header))
    image, turn = open_image(data)
    pixels = np.asarray(to_8_bits(image).convert("RGB"))
    return Exposure(pixels=pixels, turn=turn, steps=_steps(image))


def _steps(image: Image.Image) -> np.ndarray:
    tables = getattr(image, "quantization", None)
    if tables:
        return np.array(tables[min(tables)], np.float32).reshape(8, 8)
    if image.format in _OTHER_LOSSY_FORMATS:
        return _OTHER_LOSSY_STEPS
    return _LOSSLESS_STEPS
