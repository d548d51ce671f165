"""JPEG and PNG containers: find or drop their metadata without touching the image data."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain

import numpy as np

JPEG_START = b"\xff\xd8\xff"
JPEG_END = b"\xff\xd9"
JPEG_START_OF_SCAN = b"\xff\xda"
PNG_START = b"\x89PNG\r\n\x1a\n"

# A JPEG segment is 0xFF, a marker, two bytes of length that count themselves, and the content.
_END_OF_IMAGE = 0xD9
_START_OF_SCAN = 0xDA
_QUANTISATION = 0xDB
_STARTS_OF_FRAME = (0xC0, 0xC1, 0xC2, 0xC9, 0xCA)
_APP0 = 0xE0
_APP1 = 0xE1
_APP2 = 0xE2
_APP14 = 0xEE
_APP15 = 0xEF
_COMMENT = 0xFE
# Inside image data, 0xFF is followed only by a stuffed zero or a restart number.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_LONG_SCAN_BYTES = 1 << 14
# The application segments that affect how pixels look, by how their content starts.
# All others are metadata.
_JPEG_COLOUR_SEGMENTS = {_APP0: b"JFIF\0", _APP2: b"ICC_PROFILE\0", _APP14: b"Adobe"}
# A table is stored diagonal by diagonal, back and forth. This gives each cell's place in it.
_ROW, _COLUMN = np.indices((8, 8))
_ALONG = np.where((_ROW + _COLUMN) % 2, _ROW, _COLUMN)
_ZIGZAG = np.argsort(np.argsort((8 * (_ROW + _COLUMN) + _ALONG).ravel())).reshape(8, 8)

# A PNG chunk is four bytes each of length and kind, the content, and four of checksum.
_PNG_CHUNK_FRAME_BYTES = 12
_PNG_PICTURE_CHUNKS = {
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


def _jpeg_segments(data: bytes, position: int = 2) -> Iterator[tuple[int, int, int]]:
    """Marker, start and end of each segment of the first frame, by default after its start."""
    while match := _MARKER.search(data, position):
        start = match.start()
        marker = data[start + 1]
        if marker == _END_OF_IMAGE:
            yield marker, start, start + 2
            return
        length_bytes = int.from_bytes(data[start + 2 : start + 4])
        position = start + 2 + length_bytes
        yield marker, start, position
        if marker == _START_OF_SCAN and len(data) - position > _LONG_SCAN_BYTES:
            position = _skip_image_data(data, position)


def _skip_image_data(data: bytes, position: int) -> int:
    """On to the first 0xFF that is not stuffed: several times faster than the pattern."""
    rest = np.frombuffer(data, np.uint8, offset=position)
    ff_offsets = np.flatnonzero(rest[:-1] == 0xFF)
    unstuffed_offsets = ff_offsets[rest[ff_offsets + 1] != 0]
    if len(unstuffed_offsets):
        return position + int(unstuffed_offsets[0])
    return position


def jpeg_steps(data: bytes) -> np.ndarray | None:
    """The first quantisation table, if it is of bytes. Pillow takes as long for it as a decode."""
    for marker, start, end in _jpeg_header(data):
        if marker == _QUANTISATION:
            has_bytes = end - start >= 69 and data[start + 4] < 16
            return np.frombuffer(data, np.uint8, 64, start + 5)[_ZIGZAG] if has_bytes else None
    return None


def jpeg_orientation_segments(data: bytes) -> list[bytes]:
    """The content of those with EXIF or XMP, where an orientation could be."""
    return [data[start + 4 : end] for marker, start, end in _jpeg_header(data) if marker == _APP1]


def jpeg_has_colour(data: bytes) -> bool:
    frames = (start for marker, start, _ in _jpeg_header(data) if marker in _STARTS_OF_FRAME)
    return all(data[start + 9] > 1 for start in frames)  # the number of its channels


def with_jpeg_profile(data: bytes, *, of: bytes) -> bytes:
    """A JPEG that starts with its JFIF segment, given the colour profile of another."""
    profile = [
        of[start:end]
        for marker, start, end in _jpeg_header(of)
        if marker == _APP2 and of.startswith(_JPEG_COLOUR_SEGMENTS[_APP2], start + 4)
    ]
    if not profile:
        return data
    _, _, after_jfif = next(_jpeg_segments(data))
    return b"".join([data[:after_jfif], *profile, data[after_jfif:]])


def _jpeg_header(data: bytes) -> tuple[tuple[int, int, int], ...]:
    """The segments before the image data."""
    # Up to the first scan's length. Those two bytes may also lie in a segment, such as a preview.
    likely_header = data[: data.find(JPEG_START_OF_SCAN) + 4]
    for start_of_file in (likely_header, data):
        header = _before_the_scan(start_of_file)
        if header is not None:
            return header
    return tuple(_jpeg_segments(data))


@lru_cache(maxsize=4)  # the files of one set mostly start with the same bytes
def _before_the_scan(data: bytes) -> tuple[tuple[int, int, int], ...] | None:
    """None if no scan starts in it."""
    segments: list[tuple[int, int, int]] = []
    for marker, start, end in _jpeg_segments(data):
        if marker == _START_OF_SCAN:
            return tuple(segments)
        segments.append((marker, start, end))
    return None


def strip_jpeg(data: bytes) -> bytes:
    """Drop EXIF, XMP, comments and whatever follows the first frame (previews, video)."""
    pieces: list[bytes] = []
    kept_from = 0
    header = _jpeg_header(data)
    _, _, header_end = header[-1] if header else (0, 0, 2)
    for marker, start, end in chain(header, _jpeg_segments(data, header_end)):
        if marker == _END_OF_IMAGE:
            return b"".join([*pieces, data[kept_from:end]])
        if _APP0 <= marker <= _APP15 or marker == _COMMENT:
            colour_start = _JPEG_COLOUR_SEGMENTS.get(marker)
            if colour_start and data.startswith(colour_start, start + 4):
                continue
            pieces.append(data[kept_from:start])
            kept_from = end
    return b"".join([*pieces, data[kept_from:], JPEG_END])


def strip_png(data: bytes) -> bytes:
    """Drop text, EXIF, animation frames and trailing bytes."""
    pieces = [PNG_START]
    position = len(PNG_START)
    while position < len(data):
        length_bytes = int.from_bytes(data[position : position + 4])
        kind = data[position + 4 : position + 8]
        end = position + _PNG_CHUNK_FRAME_BYTES + length_bytes
        if kind in _PNG_PICTURE_CHUNKS:
            pieces.append(data[position:end])
        if kind == b"IEND":
            break
        position = end
    return b"".join(pieces)
