"""Ways to copy a picture, and one way to make it a different picture."""

import io

import cv2
import numpy as np
from PIL import Image, ImageEnhance

FILTERS = [Image.Resampling[name] for name in ("LANCZOS", "BICUBIC", "BILINEAR", "BOX")]


def jpeg(image, rng):
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=int(rng.choice([50, 60, 75, 90])))
    return Image.open(buffer)


def _scale(image, rng, x, y):
    size = round(image.width * x), round(image.height * y)
    # Pillow's box filter antialiases only at whole factors.
    return image.resize(size, FILTERS[rng.integers(4 if x == y == 0.5 else 3)])


def resize(image, rng):
    factor = rng.choice([0.5, 0.6, 0.75, 0.9])
    return _scale(image, rng, factor, factor)


def aspect(image, rng):
    return _scale(image, rng, *rng.permutation([rng.uniform(0.5, 0.7), rng.uniform(0.8, 1)]))


def brightness(image, rng):
    return ImageEnhance.Brightness(image).enhance(rng.choice([0.8, 0.9, 1.1, 1.2]))


def grey(image, rng):
    return image.convert("L")


def turn(image, rng):
    return image.transpose(Image.Transpose(rng.integers(7)))


def stacked(image, rng):
    for change in (turn, resize, brightness, jpeg):
        image = change(image, rng)
    return image


def crack(image, rng, width=2):
    """A wandering line, 40% darker than its ground, over a third of the shorter side."""
    pixels = np.asarray(image)
    angles = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 12))
    steps = np.stack([np.cos(angles), np.sin(angles)], 1) * min(image.size) / 36
    points = np.array(image.size) * rng.uniform(0.35, 0.65, 2) + np.cumsum(steps, 0)
    line = np.zeros(pixels.shape[:2], np.uint8)
    cv2.polylines(line, [points.astype(np.int32)], False, 1)
    line = cv2.dilate(line, np.ones((width, width), np.uint8))
    return Image.fromarray((pixels * (1 - 0.4 * line[..., None])).astype(np.uint8))


COPIES = [jpeg, resize, aspect, brightness, grey, turn, stacked]
