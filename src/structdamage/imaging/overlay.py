"""Pictures for people to look at: annotations drawn over a photo, and contact sheets."""

import colorsys
import io
import math
import struct
import zlib
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.turns import Size

Boxes = Iterable[tuple[Sequence[float], int, str]]  # each is its xywh, class id and caption

_GAP_PX = 6
_CAPTION_HEIGHT_PX = 14
_CHARACTER_WIDTH_PX = 6
_PNG_HEADER = struct.Struct(">8s4x4x8sBB3s4x")  # signature, size, depth, colour type, methods
_PNG_GREY = 0
_PNG_INDEXED = 3


def _palette() -> np.ndarray:
    # Class 1, the crack, is red; the golden ratio keeps the other hues apart.
    hues = [(class_id - 1) * 0.618 % 1 for class_id in range(255)]
    colours = [colorsys.hsv_to_rgb(hue, 1, 255) for hue in hues]
    ignored_grey = (128, 128, 128)  # for 255
    return np.array([*colours, ignored_grey], np.uint8)


PALETTE = _palette()  # RGB, by class id


def tint(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """A copy with each marked pixel blended with the colour of its class."""
    places = np.flatnonzero(mask > 0)  # so that the mask is searched only once
    tinted = pixels.copy()
    in_a_row = tinted.reshape(-1, 3)
    blended = 0.4 * in_a_row[places] + 0.6 * PALETTE[mask.ravel()[places]]
    in_a_row[places] = blended.astype(np.uint8)
    return tinted


def as_layer(mask_png: bytes) -> bytes:
    """A mask as a PNG to lay over its picture: classes in their colours, on a clear background."""
    return with_palette(mask_png, _png_chunk(b"tRNS", b"\0"))  # the first colour is clear


def with_palette(mask_png: bytes, *further_chunks: bytes) -> bytes:
    """The same values, made visible. Grey and palette indices are stored alike but for the header."""
    signature, size, depth, colour_type, methods = _PNG_HEADER.unpack_from(mask_png)
    if (depth, colour_type) != (8, _PNG_GREY):
        raise ValueError("A mask must be a PNG of 8-bit grey values.")
    chunks = [
        _png_chunk(b"IHDR", size + bytes([depth, _PNG_INDEXED]) + methods),
        _png_chunk(b"PLTE", bytes(3) + PALETTE[1:].tobytes()),
        *further_chunks,
    ]
    return b"".join([signature, *chunks, mask_png[_PNG_HEADER.size :]])


def _png_chunk(kind: bytes, data: bytes) -> bytes:
    return len(data).to_bytes(4) + kind + data + zlib.crc32(kind + data).to_bytes(4)


def preview(
    data: bytes,
    side: int,
    mask: np.ndarray | None = None,
    boxes: Boxes = (),
) -> Image.Image:
    """`fit_square` of an image file."""
    return fit_square(decode_rgb(data), side, mask=mask, boxes=boxes)


def fit_square(
    pixels: np.ndarray, side: int, mask: np.ndarray | None = None, boxes: Boxes = ()
) -> Image.Image:
    """A picture scaled to fit a square of `side` pixels, with its mask and boxes drawn on it."""
    height, width = pixels.shape[:2]
    scale = side / max(width, height)
    size_wh = (max(1, round(width * scale)), max(1, round(height * scale)))
    pixels = cv2.resize(pixels, size_wh, interpolation=cv2.INTER_AREA)
    if mask is not None:
        pixels = tint(pixels, _scaled_mask(mask, scale, size_wh))
    picture = Image.fromarray(pixels)
    _draw_boxes(picture, boxes, scale)
    return picture


def _scaled_mask(mask: np.ndarray, scale: float, size_wh: Size) -> np.ndarray:
    """Thickened first, or thin cracks would vanish."""
    thickness_px = max(1, int(1 / scale))
    thickened = cv2.dilate(mask, np.ones((thickness_px, thickness_px), np.uint8))
    return cv2.resize(thickened, size_wh, interpolation=cv2.INTER_NEAREST_EXACT)


def _draw_boxes(picture: Image.Image, boxes: Boxes, scale: float) -> None:
    pen = ImageDraw.Draw(picture)
    for box_xywh, class_id, caption in boxes:
        x, y, width, height = (value * scale for value in box_xywh)
        colour = tuple(PALETTE[class_id].tolist())
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        pen.text((x + 3, y + 2), caption, fill="white", stroke_width=1, stroke_fill="black")


def contact_sheet(rows: Sequence[Sequence[tuple[Image.Image, str]]], side: int) -> Image.Image:
    """Rows of captioned pictures, each in a square of `side` pixels."""
    cell_width = side + _GAP_PX
    cell_height = side + _CAPTION_HEIGHT_PX + _GAP_PX
    column_count = max(map(len, rows), default=1)
    row_count = max(1, len(rows))
    size_wh = (_GAP_PX + column_count * cell_width, _GAP_PX + row_count * cell_height)
    caption_length = math.ceil(side / _CHARACTER_WIDTH_PX)
    sheet = Image.new("RGB", size_wh, "white")
    pen = ImageDraw.Draw(sheet)
    for row_number, row in enumerate(rows):
        top = _GAP_PX + row_number * cell_height
        for column_number, (picture, caption) in enumerate(row):
            left = _GAP_PX + column_number * cell_width
            sheet.paste(ImageOps.pad(picture, (side, side), color="white"), (left, top))
            # Of a long path, the end says most.
            pen.text((left, top + side + 2), caption[-caption_length:], fill="black")
    return sheet


def as_jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
