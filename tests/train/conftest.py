import numpy as np
import pytest

from structdamage.builders.synthetic import surface


@pytest.fixture
def growing():
    """Draws a frame and its mask: a notch from the first frame on, and a crack of this length."""

    def draw(seed, length_px):
        pixels = surface(seed, (192, 128))
        pixels[90:, 20:23] //= 4
        mask = np.zeros((128, 192), np.uint8)
        mask[40:43, 50 : 50 + length_px] = 255
        pixels[mask > 0] //= 3
        return pixels, mask

    return draw
