"""A picture's colour pixels as stored, with what its encoding may have done to them."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from structdamage.imaging.containers import JPEG_START, jpeg_steps
from structdamage.imaging.decode import jpeg_turn, open_frame, to_8_bits

_LOSSLESS_STEPS = np.zeros((8, 8), np.float32)
_OTHER_LOSSY_STEPS = np.full((8, 8), 8, np.float32)  # about a JPEG of quality 70
_OTHER_LOSSY_FORMATS = ("WEBP", "HEIF", "AVIF", "JPEG2000")


class Exposure(NamedTuple):
    pixels: np.ndarray  # RGB, in the frame in which a JPEG's blocks start at the corner
    turn: int  # makes it upright
    steps: np.ndarray  # to which each frequency of a block's brightness was rounded
    has_more_frames: bool = False


def decode_exposure(data: bytes) -> Exposure:
    steps = jpeg_steps(data) if data.startswith(JPEG_START) else None
    if steps is not None:
        # An unusual kind of JPEG is left to Pillow.
        with suppress(ValueError, KeyError):
            pixels = simplejpeg.decode_jpeg(data, colorspace="RGB")
            return Exposure(pixels=pixels, turn=jpeg_turn(data), steps=steps.astype(np.float32))
    frame = open_frame(data)
    return Exposure(
        pixels=np.asarray(to_8_bits(frame.image).convert("RGB")),
        turn=frame.turn,
        steps=_steps(frame.image),
        has_more_frames=frame.has_more,
    )


def _steps(image: Image.Image) -> np.ndarray:
    tables = getattr(image, "quantization", None)
    if tables:
        return np.array(tables[min(tables)], np.float32).reshape(8, 8)
    if image.format in _OTHER_LOSSY_FORMATS:
        return _OTHER_LOSSY_STEPS
    return _LOSSLESS_STEPS
