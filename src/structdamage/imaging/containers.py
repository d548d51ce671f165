"""JPEG and PNG containers: find or drop their metadata without touching the image data."""

import re
from collections.abc import Iterator

import numpy as np

JPEG_START, JPEG_END = b"\xff\xd8\xff", b"\xff\xd9"
PNG_START = b"\x89PNG\r\n\x1a\n"

_START_OF_SCAN, _END_OF_IMAGE, _APP0, _APP1, _COMMENT = 0xDA, 0xD9, 0xE0, 0xE1, 0xFE
# Inside image data, 0xFF is followed only by a stuffed zero or a restart number.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
# The application segments that affect how pixels look; all others are metadata.
_JPEG_COLOUR = {_APP0: b"JFIF\0", 0xE2: b"ICC_PROFILE\0", 0xEE: b"Adobe"}
_PNG_PICTURE = {
    b"IHDR",
    b"PLTE",
    b"IDAT",
    b"IEND",
    b"tRNS",
    b"gAMA",
    b"cHRM",
    b"sRGB",
    b"iCCP",
    b"sBIT",
    b"pHYs",
}


def _jpeg_segments(data: bytes) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each segment of the first frame."""
    position = 2
    while found := _MARKER.search(data, position):
        start = found.start()
        marker = data[start + 1]
        if marker == _END_OF_IMAGE:
            yield marker, start, start + 2
            return
        position = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        yield marker, start, position
        if marker == _START_OF_SCAN and len(data) - position > 1 << 14:
            # Several times faster than the pattern, over the bulk of the file
            rest = np.frombuffer(data, np.uint8, offset=position)
            at = np.flatnonzero(rest[:-1] == 0xFF)
            position += int(next(iter(at[rest[at + 1] != 0]), 0))


def jpeg_may_be_turned(data: bytes) -> bool:
    """Whether there is an EXIF or XMP segment, where an orientation could be."""
    for marker, _, _ in _jpeg_segments(data):
        if marker in (_APP1, _START_OF_SCAN):
            return marker == _APP1
    return False


def strip_jpeg(data: bytes) -> bytes:
    """Drop EXIF, XMP, comments and whatever follows the first frame (previews, video)."""
    pieces, kept_from = list[bytes](), 0
    for marker, start, end in _jpeg_segments(data):
        if marker == _END_OF_IMAGE:
            return b"".join([*pieces, data[kept_from:end]])
        is_extra = _APP0 <= marker <= 0xEF or marker == _COMMENT
        if is_extra and not data.startswith(_JPEG_COLOUR.get(marker, ()), start + 4):
            pieces.append(data[kept_from:start])
            kept_from = end
    return b"".join([*pieces, data[kept_from:], JPEG_END])


def strip_png(data: bytes) -> bytes:
    """Drop text, EXIF, animation frames and trailing bytes."""
    pieces, position = [PNG_START], len(PNG_START)
    while position < len(data):
        kind = data[position + 4 : position + 8]
        end = position + 12 + int.from_bytes(data[position : position + 4])
        if kind in _PNG_PICTURE:
            pieces.append(data[position:end])
        if kind == b"IEND":
            break
        position = end
    return b"".join(pieces)
