"""Colour with 16 bits a channel."""

import io

import cv2
import numpy as np
import pytest
import tifffile
from helpers import box_mask, build_own, photo

from structdamage.builders.synthetic import surface
from structdamage.errors import BadInput
from structdamage.imaging.decode import decode_rgb

PIXELS = surface(1, (96, 64))
PIXELS[0, 0] = 255


def in_bits(bits, pixels=PIXELS):
    return pixels.astype(np.uint16) << (bits - 8)


def tiff(values, **options):
    tifffile.imwrite(buffer := io.BytesIO(), values, photometric="rgb", **options)
    return buffer.getvalue()


def png(values):
    return cv2.imencode(".png", values[..., [2, 1, 0, 3][: values.shape[2]]])[1].tobytes()


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("encode", [tiff, png])
def test_the_bits_that_are_used_are_read(encode, bits):
    np.testing.assert_array_equal(decode_rgb(encode(in_bits(bits))), PIXELS)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_turned_tiff(orientation):
    tags = [(274, "H", 1, orientation)]
    expected = decode_rgb(tiff(PIXELS, extratags=tags))
    np.testing.assert_array_equal(decode_rgb(tiff(in_bits(12), extratags=tags)), expected)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_planes_that_the_decoders_get_wrong_are_refused(compression):
    planes = np.moveaxis(in_bits(12), 2, 0)
    with pytest.raises(BadInput, match="save it again as PNG"):
        decode_rgb(tiff(planes, planarconfig="separate", compression=compression))


@pytest.mark.parametrize(("name", "encode"), [("a.tif", tiff), ("a.png", png)])
@pytest.mark.parametrize("alpha", [None, 4095, 65535])
def test_12_bits_are_stored_so_that_any_reader_sees_them(tmp_path, name, encode, alpha):
    values = in_bits(12)
    if alpha:
        values = np.dstack([values, np.full((64, 96), alpha, np.uint16)])
    row = build_own(tmp_path, {name: encode(values)})[name]
    np.testing.assert_array_equal(row.pixels[..., :3], PIXELS)
    assert (row.pixels[..., 3:] == 255).all()
    assert row.repairs == ["format-converted", "reduced-to-8-bits"]
    assert row.quality_flags == []


def test_a_png_that_uses_its_range_is_copied(tmp_path):
    data = png(in_bits(16))
    row = build_own(tmp_path, {"a.png": data})["a.png"]
    assert row.image["bytes"] == data
    assert row.repairs == []


def test_each_page_has_its_own_bits(tmp_path):
    other = surface(2, (96, 64))
    built = build_own(tmp_path, {"a.tif": tiff(np.stack([in_bits(12), in_bits(12, other)]))})
    np.testing.assert_array_equal(built["a.tif#frame=1"].pixels, other)
    assert "reduced-to-8-bits" in built["a.tif#frame=1"].repairs


def test_a_mask_with_small_values_is_not_read_as_empty(tmp_path):
    mask = png(box_mask((1, 1, 1)).astype(np.uint16))
    assert build_own(tmp_path, {"a.jpg": photo(1), "a_mask.png": mask})["a.jpg"].damaged
