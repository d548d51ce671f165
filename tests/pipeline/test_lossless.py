"""JPEGs are turned and cut block by block, and never again for an unrelated change."""

import io

import numpy as np
import pytest
from helpers import build_own, encode, exif, textured
from PIL import Image, ImageCms, ImageOps

from structdamage.harmonize.scanning.tiles import spans
from structdamage.harmonize.shards import writing
from structdamage.imaging import jpeg_blocks
from structdamage.imaging.decode import decode_luma, decode_rgb
from structdamage.imaging.encode import needed_repairs, storable

needs_blocks = pytest.mark.skipif(
    not jpeg_blocks.is_available(), reason="turbojpeg has no wheel here"
)
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def jpeg(size, orientation=1, seed=0, mode="RGB", **options):
    image = Image.fromarray(textured(seed, size)).convert(mode)
    return encode(image, "JPEG", exif=exif(orientation), icc_profile=PROFILE, **options)


def upright(data):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))).convert("RGB"), int)


def stored(data):
    repairs = needed_repairs(data, decode_luma(data))
    return storable(data, repairs), repairs


@needs_blocks
@pytest.mark.parametrize("options", [{"subsampling": n} for n in range(3)] + [{"mode": "L"}])
@pytest.mark.parametrize("orientation", range(2, 9))
def test_a_turn_keeps_every_block(orientation, options):
    data = jpeg((96, 64), orientation, quality=70, **options)
    result, repairs = stored(data)
    assert "encoded-again" not in repairs
    assert len(result) < 1.03 * len(data)
    image = Image.open(io.BytesIO(result))
    assert (dict(image.getexif()), image.info["icc_profile"]) == ({}, PROFILE)
    # The decoder rounds a turned block a little differently.
    assert np.abs(upright(result) - upright(data)).max() <= 3


@pytest.mark.parametrize(
    ("size", "quality", "mode", "most_bytes"),
    [
        ((648, 408), 75, "RGB", 1.1),  # as 4000 by 3000: half a block is left over
        ((651, 403), 93, "RGB", 1.1),
        ((651, 403), 93, "L", 1.1),
        ((201, 123), 75, "RGB", 3),
        ((201, 123), 75, "L", 3),
    ],
)
def test_where_blocks_do_not_allow_it_that_is_recorded(size, quality, mode, most_bytes):
    data = jpeg(size, 6, quality=quality, mode=mode)
    result, repairs = stored(data)
    assert {"rotated", "encoded-again"} <= set(repairs)
    assert len(result) < most_bytes * len(data)
    image = Image.open(io.BytesIO(result))
    assert (image.mode, image.info["icc_profile"]) == (mode, PROFILE)
    assert np.abs(upright(result) - upright(data)).mean() < 1.5


@pytest.mark.parametrize("options", [{}, {"subsampling": 1}, {"progressive": True}, {"mode": "L"}])
def test_the_fast_decoder_gives_pillows_pixels(options):
    data = jpeg((203, 125), 8, **options)
    assert np.array_equal(decode_rgb(data), upright(data))


@needs_blocks
def test_tiles_are_the_photos_own_blocks_or_else_exact(tmp_path):
    data = jpeg((128, 200), 6, subsampling=0)  # upright 200 by 128, so the last column is at 136
    rows = build_own(tmp_path, {"a.jpg": data, "b.jpg": jpeg((100, 64), seed=1)}, "tile = 64").rows
    assert rows["mine/a.jpg#x=136,y=64"].image["path"].endswith(".jpg")
    assert np.abs(rows["mine/a.jpg#x=136,y=64"].pixels - upright(data)[64:, 136:]).max() <= 3
    assert rows["mine/b.jpg#x=0,y=0"].image["path"].endswith(".jpg")
    exact = upright(jpeg((100, 64), seed=1))[:, 36:]
    assert np.array_equal(rows["mine/b.jpg#x=36,y=0"].pixels, exact)


@pytest.mark.parametrize(
    ("length", "expected"),
    [
        (448, [(0, 224), (224, 224)]),
        (500, [(0, 224), (224, 224), (448, 52)]),
        (460, [(0, 224), (224, 236)]),
        (20, [(0, 20)]),
    ],
)
def test_tiles_without_overlap_cover_each_pixel_once(length, expected):
    assert spans(length, 224, may_overlap=False) == expected


def test_tiles_without_overlap_are_a_setting(tmp_path):
    built = build_own(tmp_path, {"a.jpg": jpeg((170, 64))}, "tile = 64\ntile_overlap = false")
    assert sorted(row.width for row in built.rows.values()) == [42, 64, 64]


def test_one_more_photo_turns_no_other_again(tmp_path, monkeypatch):
    settings = 'split = "train"'
    files = {f"Cracked/{seed}.jpg": jpeg((97, 65), 6, seed) for seed in range(5)}
    before = build_own(tmp_path, files, settings).rows
    monkeypatch.setattr(writing, "storable", lambda data, repairs: data)  # which workers inherit
    after = build_own(tmp_path, {"Cracked/9.jpg": jpeg((97, 65), 1, 9)}, settings).rows
    assert len(after) == 6
    assert all(after[name].image == row.image for name, row in before.items())
