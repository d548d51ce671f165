"""The bytes that a dataset stores: upright, without metadata, re-encoded only when needed."""

import io

import cv2
import numpy as np
from PIL import Image

from structdamage.imaging.containers import strip_jpeg, strip_png
from structdamage.imaging.decode import DEEP_MODES, Luma, open_image, to_8_bits
from structdamage.imaging.turns import turn_pixels

_STRIP_BY_FORMAT = {"JPEG": strip_jpeg, "MPO": strip_jpeg, "PNG": strip_png}
_PHOTO_FORMATS = {"JPEG", "MPO", "HEIF", "AVIF"}  # lossy already, and huge as PNG
_PNG_MODES = {"1", "L", "LA", "P", "I;16", "I;16B", "RGB", "RGBA"}
_REENCODING_REPAIRS = {"rotated", "cmyk-converted", "format-converted"}


def needed_repairs(data: bytes, luma: Luma) -> list[str]:
    """What `storable` will change in this file."""
    repairs = list(luma.repairs)
    if luma.turn:
        repairs.append("rotated")
    if luma.mode == "CMYK":
        repairs.append("cmyk-converted")
    if luma.format not in _STRIP_BY_FORMAT:
        repairs.append("format-converted")
    elif len(_STRIP_BY_FORMAT[luma.format](data)) < len(data):
        repairs.append("metadata-removed")
    # Of all deep pictures, only 16-bit grey can be encoded again in full.
    is_too_deep = luma.is_deep_colour or luma.mode in ("I", "F")
    if is_too_deep and _REENCODING_REPAIRS.intersection(repairs):
        repairs.append("reduced-to-8-bits")
    return repairs


def storable(data: bytes, repairs: list[str]) -> bytes:
    """The file with the repairs made that `needed_repairs` listed."""
    if _REENCODING_REPAIRS.intersection(repairs):
        return _reencode(data)
    if "metadata-removed" in repairs or "end-marker-added" in repairs:
        return strip_jpeg(data) if extension(data) == ".jpg" else strip_png(data)
    return data


def extension(stored: bytes) -> str:
    """A dataset stores only JPEG and PNG, so the first byte tells which."""
    return ".jpg" if stored[0] == 0xFF else ".png"


def encode_png(pixels: np.ndarray) -> bytes:
    """Grey or RGB pixels, or a mask."""
    if pixels.ndim == 3:
        pixels = pixels[..., ::-1]  # OpenCV takes BGR
    _, encoded = cv2.imencode(".png", pixels)
    return encoded.tobytes()


def encode_page(image: Image.Image) -> bytes:
    """One page of a TIFF as a file of its own, with the same values."""
    output = io.BytesIO()
    page = image.copy()  # which leaves the tags behind
    profile = image.info.get("icc_profile")
    if image.mode in _PNG_MODES:
        page.save(output, "PNG", compress_level=1, icc_profile=profile)
    else:
        page.save(output, "TIFF", compression="tiff_adobe_deflate", icc_profile=profile)
    return output.getvalue()


def decode_png(data: bytes) -> np.ndarray:
    """A mask that `encode_png` wrote."""
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    assert pixels is not None
    return pixels


def _reencode(data: bytes) -> bytes:
    image, turn = open_image(data)
    pixels = _storable_pixels(image)
    upright = Image.fromarray(turn_pixels(pixels, turn))
    # A CMYK profile does not describe the RGB that the pixels have become.
    profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
    fits_jpeg = pixels.dtype == np.uint8 and not image.has_transparency_data
    output = io.BytesIO()
    if image.format in _PHOTO_FORMATS and fits_jpeg:
        upright.save(output, "JPEG", quality=95, subsampling=0, icc_profile=profile)
    else:
        upright.save(output, "PNG", compress_level=1, icc_profile=profile)
    return output.getvalue()


def _storable_pixels(image: Image.Image) -> np.ndarray:
    """16-bit grey, 8-bit grey, RGB or RGBA."""
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)
    if image.mode in DEEP_MODES or image.mode in ("1", "L"):
        return np.asarray(to_8_bits(image).convert("L"))
    return np.asarray(image.convert("RGBA" if image.has_transparency_data else "RGB"))
