"""Colour with 16 bits a channel, of which Pillow reads only the upper 8."""

import cv2
import numpy as np
from PIL import Image
from PIL.TiffImagePlugin import BITSPERSAMPLE, PLANAR_CONFIGURATION

from structdamage.errors import BadInput

_PNG_DEPTH_OFFSET = 24
_SENSOR_BITS = (8, 10, 12, 14)  # what cameras write into 16 without scaling it
_UPPER_BYTE_LIMIT = 1 << (max(_SENSOR_BITS) - 8)
_PLANES_APART = 2


def is_deep_colour(image: Image.Image, data: bytes) -> bool:
    """Asked before the image is loaded. Other formats state their range, which Pillow heeds."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "PNG":
        return data[_PNG_DEPTH_OFFSET] == 16
    tags = getattr(image, "tag_v2", {})
    if 16 not in tags.get(BITSPERSAMPLE, ()):
        return False
    if tags.get(PLANAR_CONFIGURATION) == _PLANES_APART and image.info["compression"] == "raw":
        raise _unreadable()  # Pillow would give noise
    return True


def use_full_range(image: Image.Image, data: bytes, page: int) -> bool:
    """If the values fill only the lower bits, read those instead. Returns whether they did."""
    upper_bytes = np.asarray(image)
    if upper_bytes[..., :3].max() >= _UPPER_BYTE_LIMIT:
        return False
    values = _all_bits(data, page, channels=upper_bytes.shape[2])
    if values is None or not np.array_equal(values >> 8, upper_bytes):
        raise _unreadable()
    pixels = _in_8_bits(values[..., :3])
    if image.mode == "RGBA":
        pixels = np.dstack([pixels, _in_8_bits(values[..., 3])])
    image.paste(Image.fromarray(pixels))
    return True


def _all_bits(data: bytes, page: int, *, channels: int) -> np.ndarray | None:
    encoded = np.frombuffer(data, np.uint8)
    try:
        _, pages = cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, range=(page, page + 1))
        to_rgb = cv2.COLOR_BGRA2RGBA if channels == 4 else cv2.COLOR_BGR2RGB
        return cv2.cvtColor(pages[0], to_rgb) if pages else None
    except cv2.error:
        return None


def _in_8_bits(values: np.ndarray) -> np.ndarray:
    """By the fewest bits that hold them. A stretch would give each picture its own contrast."""
    used_bits = int(values.max()).bit_length()
    sensor_bits = next((bits for bits in _SENSOR_BITS if bits >= used_bits), 16)
    return (values >> (sensor_bits - 8)).astype(np.uint8)


def _unreadable() -> BadInput:
    return BadInput(
        "unsupported-image", "its 16-bit colour is laid out in a rare way; save it again as PNG"
    )
