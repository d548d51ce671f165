"""Ways to copy a picture, and ways to make it a different picture."""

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
    line = cv2.dilate(_line(pixels, rng), np.ones((width, width), np.uint8))
    return Image.fromarray((pixels * (1 - 0.4 * line[..., None])).astype(np.uint8))


COPIES = [jpeg, resize, aspect, brightness, grey, turn, stacked]


def _line(pixels, rng):
    """A wandering line of 1 px, over a third of the shorter side."""
    angles = rng.uniform(0, 2 * np.pi) + np.cumsum(rng.normal(0, 0.25, 12))
    steps = np.stack([np.cos(angles), np.sin(angles)], 1) * min(pixels.shape[:2]) / 36
    points = np.array(pixels.shape[1::-1]) * rng.uniform(0.35, 0.65, 2) + np.cumsum(steps, 0)
    return cv2.polylines(np.zeros(pixels.shape[:2], np.uint8), [points.astype(np.int32)], False, 1)


def _blot(pixels, rng):
    """A soft spot, a fifth of the shorter side across, that is 1 in its middle."""
    centre = (np.array(pixels.shape[1::-1]) * rng.uniform(0.25, 0.75, 2)).astype(int)
    radius = min(pixels.shape[:2]) // 10
    spot = cv2.circle(np.zeros(pixels.shape[:2], np.float32), centre.tolist(), radius, 1, -1)
    return cv2.GaussianBlur(spot, (0, 0), radius / 4)


def hairline(pixels, rng, levels):
    return pixels - levels * _line(pixels, rng)[..., None].astype(np.float32)


def patch(pixels, rng, levels):
    return pixels - levels * _blot(pixels, rng)[..., None]


def stain(pixels, rng, levels):
    """Towards orange, at equal brightness; `levels` is the rise of red."""
    return pixels + levels * _blot(pixels, rng)[..., None] * np.array([1, -0.315, -1])
