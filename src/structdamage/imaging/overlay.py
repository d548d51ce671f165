"""Pictures for people to look at: annotations drawn over a photo, and contact sheets."""

import colorsys
import io
from collections.abc import Iterable, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from structdamage.imaging.decode import decode_rgb

Boxes = Iterable[tuple[Sequence[float], int, str]]
# Class 1, the crack, is red; the golden ratio keeps the other hues apart.
PALETTE = np.array(
    [colorsys.hsv_to_rgb((index - 1) * 0.618 % 1, 1, 255) for index in range(255)] + [(128,) * 3],
    np.uint8,
)


def tint(pixels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    marked, result = mask > 0, pixels.copy()
    result[marked] = (0.4 * pixels[marked] + 0.6 * PALETTE[mask[marked]]).astype(np.uint8)
    return result


def preview(
    data: bytes,
    side: int,
    mask: np.ndarray | None = None,
    boxes: Boxes = (),
) -> Image.Image:
    """A picture reduced to fit a square, with its mask and its (bbox, class, name) boxes."""
    return fit_square(decode_rgb(data), side, mask, boxes)


def fit_square(
    pixels: np.ndarray, side: int, mask: np.ndarray | None = None, boxes: Boxes = ()
) -> Image.Image:
    scale = side / max(pixels.shape[:2])
    size = max(1, round(pixels.shape[1] * scale)), max(1, round(pixels.shape[0] * scale))
    pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    if mask is not None:
        reach = np.ones((max(1, int(1 / scale)),) * 2, np.uint8)  # or thin cracks would vanish
        pixels = tint(
            pixels, cv2.resize(cv2.dilate(mask, reach), size, interpolation=cv2.INTER_NEAREST_EXACT)
        )
    picture = Image.fromarray(pixels)
    pen = ImageDraw.Draw(picture)
    for bbox, class_id, name in boxes:
        x, y, width, height = (value * scale for value in bbox)
        colour = tuple(PALETTE[class_id].tolist())
        pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        pen.text((x + 3, y + 2), name, fill="white", stroke_width=1, stroke_fill="black")
    return picture


def contact_sheet(rows: Sequence[Sequence[tuple[Image.Image, str]]], side: int) -> Image.Image:
    """Rows of captioned pictures."""
    step_x, step_y = side + 6, side + 20
    columns = max(map(len, rows), default=1)
    sheet = Image.new("RGB", (columns * step_x + 6, max(1, len(rows)) * step_y + 6), "white")
    pen = ImageDraw.Draw(sheet)
    for y, row in enumerate(rows):
        for x, (picture, caption) in enumerate(row):
            sheet.paste(
                ImageOps.pad(picture, (side, side), color="white"), (6 + x * step_x, 6 + y * step_y)
            )
            pen.text((6 + x * step_x, 8 + y * step_y + side), caption[-side // 6 :], fill="black")
    return sheet


def as_jpeg(picture: Image.Image) -> bytes:
    buffer = io.BytesIO()
    picture.save(buffer, "JPEG", quality=80)
    return buffer.getvalue()
