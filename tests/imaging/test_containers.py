"""Metadata in JPEG and PNG files, on containers that are put together by hand."""

import pytest

from structdamage.imaging.containers import (
    JPEG_END,
    PNG_START,
    jpeg_orientation_segments,
    strip_jpeg,
    strip_png,
)


def segment(marker, content):
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def chunk(kind, content=b""):
    return len(content).to_bytes(4) + kind + content + bytes(4)


START = b"\xff\xd8"
EXIF = segment(0xE1, b"Exif\0\0")
SCAN = segment(0xDA, b"") + b"a\xff\x00b\xff\xd0c"  # with a stuffed byte and a restart
LONG_SCAN = segment(0xDA, b"") + b"a\xff\x00" * 10_000


@pytest.mark.parametrize("scan", [SCAN, LONG_SCAN], ids=["short", "long"])
@pytest.mark.parametrize(
    ("extra", "is_kept"),
    [
        (segment(0xE0, b"JFIF\0"), True),
        (segment(0xE2, b"ICC_PROFILE\0"), True),
        (segment(0xEE, b"Adobe"), True),
        (segment(0xDB, b"table"), True),
        (segment(0xE0, b"JFXX\0"), False),
        (segment(0xE2, b"MPF\0"), False),
        (segment(0xFE, b"comment"), False),
        (segment(0xE1, b"thumbnail" + JPEG_END), False),
        (segment(0xE1, b"thumbnail" + SCAN + JPEG_END), False),
        pytest.param(segment(0xE1, bytes(0xFFDA - 2)), False, id="a length like a marker"),
    ],
)
def test_jpeg_segments_before_and_after_the_image_data(scan, extra, is_kept):
    kept = extra if is_kept else b""
    stripped = strip_jpeg(START + extra + scan + extra + JPEG_END)
    assert stripped == START + kept + scan + kept + JPEG_END


@pytest.mark.parametrize("scan", [SCAN, LONG_SCAN], ids=["short", "long"])
@pytest.mark.parametrize("ending", [b"", JPEG_END, JPEG_END + b"video" + JPEG_END])
def test_a_jpeg_ends_after_its_first_frame(scan, ending):
    assert strip_jpeg(START + scan + ending) == START + scan + JPEG_END


@pytest.mark.parametrize(
    ("body", "expected"), [(b"", False), (SCAN, False), (EXIF + SCAN, True), (SCAN + EXIF, False)]
)
def test_whether_a_jpeg_may_be_turned(body, expected):
    assert bool(jpeg_orientation_segments(START + body + JPEG_END)) is expected


@pytest.mark.parametrize(
    ("kind", "is_kept"),
    [(b"PLTE", True), (b"iCCP", True), (b"tEXt", False), (b"eXIf", False), (b"fdAT", False)],
)
def test_png_chunks(kind, is_kept):
    extra = chunk(kind, b"content")
    kept = extra if is_kept else b""
    stripped = strip_png(PNG_START + chunk(b"IHDR") + extra + chunk(b"IEND") + chunk(b"IDAT"))
    assert stripped == PNG_START + chunk(b"IHDR") + kept + chunk(b"IEND")
