"""The bytes that a dataset stores: upright, without metadata, re-encoded only when needed."""

import io
from typing import Any

import cv2
import numpy as np
import simplejpeg
from PIL import Image, JpegImagePlugin

from structdamage.imaging import jpeg_blocks
from structdamage.imaging.containers import (
    JPEG_START,
    jpeg_has_colour,
    jpeg_steps,
    strip_jpeg,
    strip_png,
    with_jpeg_profile,
)
from structdamage.imaging.decode import (
    DEEP_MODES,
    Luma,
    decode_rgb,
    jpeg_turn,
    open_image,
    to_8_bits,
)
from structdamage.imaging.turns import TRANSPOSE, turn_pixels

_STRIP_BY_FORMAT = {"JPEG": strip_jpeg, "MPO": strip_jpeg, "PNG": strip_png}
_PHOTO_FORMATS = {"JPEG", "MPO", "HEIF", "AVIF"}  # lossy already, and huge as PNG
_PNG_MODES = {"1", "L", "LA", "P", "I;16", "I;16B", "RGB", "RGBA"}
_REENCODING_REPAIRS = {"rotated", "cmyk-converted", "format-converted"}
_ENCODED_AGAIN = "encoded-again"  # a JPEG whose blocks did not allow its turn
_QUALITY = 95
_LARGE_PIXELS = 250_000
_FINE_STEP = 12  # the mean of a quantisation table from a quality of about 90 on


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
    is_only_turned = _REENCODING_REPAIRS.intersection(repairs) == {"rotated"}
    if is_only_turned and luma.format in _PHOTO_FORMATS and not jpeg_blocks.upright_block(luma):
        repairs.append(_ENCODED_AGAIN)
    return repairs


def storable(data: bytes, repairs: list[str]) -> bytes:
    """The file with the repairs made that `needed_repairs` listed."""
    changes = _REENCODING_REPAIRS.intersection(repairs)
    if changes == {"rotated"} and data.startswith(JPEG_START):
        if _ENCODED_AGAIN in repairs:
            return _reencode_turned_jpeg(data)
        return jpeg_blocks.turned(strip_jpeg(data), jpeg_turn(data))
    if changes:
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


def is_costly(repairs: list[str]) -> bool:
    """Whether `storable` does more than drop metadata."""
    return not _REENCODING_REPAIRS.isdisjoint(repairs)


def _reencode_turned_jpeg(data: bytes) -> bytes:
    """With its own steps if that loses next to nothing, since finer ones would only add bytes."""
    pixels = decode_rgb(data)
    height, width = pixels.shape[:2]
    if height * width >= _LARGE_PIXELS:  # on a small one, Pillow's overhead would double the time
        turn = jpeg_turn(data)
        steps = jpeg_steps(data)
        is_fine = steps is not None and steps.mean() <= _FINE_STEP
        if is_fine or jpeg_blocks.keeps_grid((width, height), turn, (8, 8)):
            return _with_steps_of(Image.open(io.BytesIO(data)), pixels, turn=turn)
    sampling = "444" if jpeg_has_colour(data) else "Gray"
    encoded = simplejpeg.encode_jpeg(pixels, quality=_QUALITY, colorsubsampling=sampling)
    return with_jpeg_profile(encoded, of=data)


def _with_steps_of(original: Any, pixels: np.ndarray, *, turn: int) -> bytes:
    tables = [np.reshape(table, (8, 8)) for table in original.quantization.values()]
    if turn & TRANSPOSE:
        tables = [table.T for table in tables]
    is_halved_both_ways = JpegImagePlugin.get_sampling(original) == 2
    output = io.BytesIO()
    upright = Image.fromarray(pixels if original.mode == "RGB" else pixels[..., 0])
    upright.save(
        output,
        "JPEG",
        qtables=[table.ravel().tolist() for table in tables],
        subsampling="4:2:0" if is_halved_both_ways else "4:4:4",
        icc_profile=original.info.get("icc_profile"),
    )
    return output.getvalue()


def _reencode(data: bytes) -> bytes:
    image, turn = open_image(data)
    pixels = _storable_pixels(image)
    upright = Image.fromarray(turn_pixels(pixels, turn))
    # A CMYK profile does not describe the RGB that the pixels have become.
    profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
    fits_jpeg = pixels.dtype == np.uint8 and not image.has_transparency_data
    output = io.BytesIO()
    if image.format in _PHOTO_FORMATS and fits_jpeg:
        upright.save(output, "JPEG", quality=_QUALITY, subsampling=0, icc_profile=profile)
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
