"""The bytes that a dataset stores: upright, without metadata, re-encoded only when needed."""

import io

import cv2
import numpy as np
from PIL import Image

from structdamage.imaging.containers import strip_jpeg, strip_png
from structdamage.imaging.decode import DEEP_MODES, Luma, open_image, to_8_bits
from structdamage.imaging.turns import turn_pixels

_STRIP = {"JPEG": strip_jpeg, "MPO": strip_jpeg, "PNG": strip_png}
_PHOTO_FORMATS = {"JPEG", "MPO", "HEIF", "AVIF"}  # lossy already, and huge as PNG
_REENCODED = {"rotated", "cmyk-converted", "format-converted"}


def needed_repairs(data: bytes, luma: Luma) -> list[str]:
    """What `storable` will change in this file."""
    repairs = list(luma.repairs)
    if luma.turn:
        repairs.append("rotated")
    if luma.mode == "CMYK":
        repairs.append("cmyk-converted")
    if luma.format not in _STRIP:
        repairs.append("format-converted")
    elif len(_STRIP[luma.format](data)) < len(data):
        repairs.append("metadata-removed")
    return repairs


def storable(data: bytes, repairs: list[str]) -> bytes:
    if _REENCODED.intersection(repairs):
        return _reencode(data)
    if "metadata-removed" in repairs or "end-marker-added" in repairs:
        return strip_jpeg(data) if extension(data) == ".jpg" else strip_png(data)
    return data


def extension(stored: bytes) -> str:
    return ".jpg" if stored[0] == 0xFF else ".png"


def encode_png(pixels: np.ndarray) -> bytes:
    """Grey or RGB pixels, or a mask."""
    return cv2.imencode(".png", pixels[..., ::-1] if pixels.ndim == 3 else pixels)[1].tobytes()


def decode_png(data: bytes) -> np.ndarray:
    """A mask that `encode_png` wrote."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels is not None
    return pixels


def _reencode(data: bytes) -> bytes:
    image, turn = open_image(data)
    is_photo = image.format in _PHOTO_FORMATS and not image.has_transparency_data
    profile = image.info.get("icc_profile") if image.mode != "CMYK" else None
    if image.mode.startswith("I;16"):
        pixels, is_photo = np.asarray(image).astype(np.uint16), False
    elif image.mode in DEEP_MODES or image.mode in ("1", "L"):
        pixels = np.asarray(to_8_bits(image).convert("L"))
    else:
        pixels = np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
    upright, output = Image.fromarray(turn_pixels(pixels, turn)), io.BytesIO()
    if is_photo:
        upright.save(output, "JPEG", quality=95, subsampling=0, icc_profile=profile)
    else:
        upright.save(output, "PNG", compress_level=1, icc_profile=profile)
    return output.getvalue()
