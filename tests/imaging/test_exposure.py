"""What the merge check learns of a file's encoding."""

import io

import numpy as np
import pytest
from helpers import photo
from PIL import Image

from structdamage.imaging.exposure import decode_exposure


@pytest.mark.parametrize("quality", [30, 75, 98])
def test_a_jpegs_steps_are_those_that_pillow_reads(quality):
    data = photo(1, quality=quality)
    table = Image.open(io.BytesIO(data)).quantization[0]
    np.testing.assert_array_equal(decode_exposure(data).steps, np.reshape(table, (8, 8)))


def test_a_png_has_no_steps():
    assert not decode_exposure(photo(1, "PNG")).steps.any()
