"""Decode an image, identified by content, and learn its size and orientation on the way."""

import io
import itertools
import math
import struct
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import IO, NamedTuple

import numpy as np
import simplejpeg
from PIL import ExifTags, Image
from PIL.TiffImagePlugin import TiffImageFile

from structdamage.errors import BadInput
from structdamage.imaging import depth
from structdamage.imaging.containers import (
    JPEG_END,
    JPEG_START,
    JPEG_START_OF_SCAN,
    jpeg_orientation_segments,
)
from structdamage.imaging.turns import FROM_EXIF, Size, turn_pixels, turn_size

MAX_PIXELS = 250_000_000
# Pillow's own guard sits below real survey photos; `_check_size` applies ours.
if Image.MAX_IMAGE_PIXELS:
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)

DEEP_MODES = {"I;16", "I;16B", "I;16L", "I", "F"}
_FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000"]
_HEIF_BRANDS = {b"heic", b"heix", b"hevc", b"heim", b"heis", b"mif1", b"msf1"}
_PILLOW_ERRORS = (OSError, ValueError, SyntaxError, EOFError, RuntimeError, TypeError, struct.error)
# simplejpeg's colour space -> Pillow's mode
_JPEG_MODES = {"Gray": "L", "YCbCr": "RGB", "RGB": "RGB"}
_JPEG_BLOCKS = {"Gray": (8, 8), "444": (8, 8), "422": (16, 8), "440": (8, 16), "420": (16, 16)}
_JPEG_REDUCTIONS = (8, 4, 2)
_JPEG_DAMAGE_SIGNS = ("premature", "huffman", "instead of rst")  # in libjpeg's messages
_EXIF_START = b"Exif\0\0"
_XMP_START = b"http://ns.adobe.com/xap/1.0/\0"
_TIFF_COMPANION = 0b101  # marks a page that is a reduced copy of another, or its transparency


class Frame(NamedTuple):
    """One picture of a file, loaded as it is stored."""

    image: Image.Image
    turn: int  # makes it upright
    is_deep_colour: bool  # the file has 16 bits a channel, and `image` 8
    is_rescaled: bool  # those are not the upper 8, so other readers see the file nearly black
    has_more: bool = False  # other pages or frames follow


class Reduced(NamedTuple):
    pixels: np.ndarray
    full_size_wh: Size


class Luma(NamedTuple):
    """Brightness in the stored frame, perhaps reduced, with the facts about its file."""

    pixels: np.ndarray
    reduction: int  # the last row and column may cover fewer pixels than this
    stored_size_wh: Size
    turn: int  # makes it upright
    format: str  # as Pillow names it
    mode: str  # likewise
    repairs: tuple[str, ...] = ()
    is_deep_colour: bool = False
    has_more_frames: bool = False
    block_wh: Size | None = None  # of a JPEG that is flawless and of a usual kind

    @property
    def size_wh(self) -> Size:
        return turn_size(self.stored_size_wh, self.turn)

    @property
    def mean_level(self) -> int:
        """Roughly, from every fourth pixel of every fourth row."""
        sample = self.pixels[::4, ::4]
        return int(sample.sum()) // sample.size

    @property
    def is_colour(self) -> bool:
        return self.mode not in ("1", "L", "LA", *DEEP_MODES)


def decode_luma(data: bytes, at_least: int | None = None) -> Luma:
    """Decode all of the file, reduced while its shorter side keeps `at_least` pixels."""
    if data.startswith(JPEG_START):
        luma = _jpeg_luma(data, at_least)
        if luma:
            return luma
    return _pillow_luma(data, at_least)


def decode_upright_luma(data: bytes) -> np.ndarray:
    luma = decode_luma(data)
    return turn_pixels(luma.pixels, luma.turn)


def decode_rgb(data: bytes) -> np.ndarray:
    """Upright 8-bit colour pixels."""
    return decode_reduced_rgb(data, at_least=None).pixels


def decode_reduced_rgb(data: bytes, *, at_least: int | None) -> Reduced:
    """Like `decode_rgb`, but reduced while its shorter side keeps `at_least` pixels."""
    stored = _jpeg_rgb(data, at_least) if data.startswith(JPEG_START) else None
    if stored:
        turn = jpeg_turn(data)
    else:
        image, turn = open_image(data)
        colour = to_8_bits(image).convert("RGB")
        reduction = _jpeg_reduction(image.size, at_least)
        stored = Reduced(np.asarray(colour.reduce(reduction)), image.size)
    return Reduced(turn_pixels(stored.pixels, turn), turn_size(stored.full_size_wh, turn))


def _jpeg_rgb(data: bytes, at_least: int | None) -> Reduced | None:
    """Pillow's pixels in half its time. None leaves an unusual or damaged file to Pillow."""
    try:
        height, width, colour_space, _ = simplejpeg.decode_jpeg_header(data)
        _check_size((width, height))
        if colour_space not in _JPEG_MODES:
            return None
        reduction = _jpeg_reduction((width, height), at_least)
        return Reduced(_decode_jpeg(data, "RGB", (width, height), reduction), (width, height))
    except (ValueError, KeyError):
        return None


def _decode_jpeg(data: bytes, colour_space: str, size_wh: Size, reduction: int) -> np.ndarray:
    width, height = size_wh
    return simplejpeg.decode_jpeg(
        data,
        colorspace=colour_space,
        min_height=math.ceil(height / reduction),
        min_width=math.ceil(width / reduction),
        min_factor=reduction,
    )


def open_image(data: bytes) -> tuple[Image.Image, int]:
    """The loaded first frame as stored, and the turn that makes it upright."""
    frame = open_frame(data)
    return frame.image, frame.turn


def open_frame(data: bytes) -> Frame:
    """The first frame."""
    if not data:
        raise BadInput("empty-file", "the file has no content; copy it again")
    formats = _FORMATS
    is_heif = data[4:8] == b"ftyp" and data[8:12] in _HEIF_BRANDS
    if is_heif:
        import pi_heif

        pi_heif.register_heif_opener()
        formats = ["HEIF", "AVIF"]
    elif data.startswith(JPEG_START) and not data.endswith(JPEG_END):
        data += JPEG_END
    with _as_bad_input():
        image = Image.open(io.BytesIO(data), formats=formats)
        frame = _loaded(image, data)
        return frame._replace(has_more=_has_more_frames(image, data))


def tiff_pages(file: IO[bytes]) -> list[int]:
    """The numbers of the pages that are pictures of their own. It reads only their headers.

    A page that cannot be reached is listed last. A file that is no readable TIFF has none.
    """
    pages: list[int] = []
    with suppress(BadInput), _as_bad_input():
        image = TiffImageFile(file)
        for number in itertools.count():
            pages.append(number)  # before the seek, which may fail
            try:
                image.seek(number)
            except EOFError:
                return pages[:-1]
            if number and image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & _TIFF_COMPANION:
                pages.pop()
    return pages


def open_tiff_pages(data: bytes, pages: list[int]) -> Iterator[Frame | BadInput]:
    """Each page, or why it cannot be read. A page lasts until the next one is asked for."""
    image = None
    for page in pages:
        frame: Frame | BadInput
        try:
            with _as_bad_input():
                image = image or TiffImageFile(io.BytesIO(data))
                image.seek(page)
                frame = _loaded(image, data, page)
        except BadInput as problem:
            image = None  # its state is not to be trusted
            frame = problem
        yield frame


def _loaded(image: Image.Image, data: bytes, page: int = 0) -> Frame:
    _check_size(image.size)
    is_deep_colour = depth.is_deep_colour(image, data)
    image.load()
    return Frame(
        image=image,
        turn=_exif_turn(image),  # after loading, since the TIFF and HEIF decoders turn the pixels
        is_deep_colour=is_deep_colour,
        is_rescaled=is_deep_colour and depth.use_full_range(image, data, page),
    )


def _has_more_frames(image: Image.Image, data: bytes) -> bool:
    if image.format == "GIF":
        image = Image.open(io.BytesIO(data), formats=["GIF"])  # asking would unload it
    if not getattr(image, "is_animated", False):
        return False
    if image.format == "TIFF":
        return len(tiff_pages(io.BytesIO(data))) > 1
    return image.format != "MPO"  # whose other frames are a camera's previews


@contextmanager
def _as_bad_input() -> Iterator[None]:
    """For whatever Pillow raises at a faulty file."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Image.DecompressionBombError as error:
        raise _too_large() from error
    except Image.UnidentifiedImageError as error:
        raise BadInput("not-an-image", "the content is in no known image format") from error
    except (*_PILLOW_ERRORS, LookupError) as error:
        raise _corrupt(error) from error


def to_8_bits(image: Image.Image) -> Image.Image:
    """Stretch a deep grey image over its own range; Pillow would clip it to white."""
    if image.mode in ("LAB", "P"):
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    if image.mode not in DEEP_MODES:
        return image
    values = np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)
    values -= values.min()
    scale = 255 / (values.max() or 1)
    return Image.fromarray(np.rint(values * scale).astype(np.uint8))


def _pillow_luma(data: bytes, at_least: int | None) -> Luma:
    frame = open_frame(data)
    image = frame.image
    grey = to_8_bits(image).convert("L")
    reduction = _jpeg_reduction(image.size, at_least)
    if at_least:
        # Pillow is not held to a JPEG decoder's factors, so a huge picture is reduced further.
        reduction = max(reduction, min(image.size) // (4 * at_least))
    if reduction > 1:
        grey = grey.reduce(reduction)
    return Luma(
        pixels=np.asarray(grey),
        reduction=reduction,
        stored_size_wh=image.size,
        turn=frame.turn,
        format=image.format or "",
        mode=image.mode,
        repairs=("format-converted",) if frame.is_rescaled else (),
        is_deep_colour=frame.is_deep_colour,
        has_more_frames=frame.has_more,
    )


def _jpeg_luma(data: bytes, at_least: int | None) -> Luma | None:
    """The fast path. None leaves the unusual kinds of JPEG (CMYK, odd sampling) to Pillow."""
    try:
        height, width, colour_space, sampling = simplejpeg.decode_jpeg_header(data, strict=False)
    except (ValueError, KeyError):
        return None
    size_wh = (width, height)
    _check_size(size_wh)
    reduction = _jpeg_reduction(size_wh, at_least)
    mode = _JPEG_MODES.get(colour_space)
    # Pillow accepts a cut file that ends in an end marker; libjpeg's warning does not.
    repairs: tuple[str, ...] = ()
    if not data.endswith(JPEG_END) and data.rfind(JPEG_END) < data.rfind(JPEG_START_OF_SCAN):
        data += JPEG_END
        repairs = ("end-marker-added",)
    try:
        # CMYK is decoded too, only to learn whether it is damaged.
        pixels = _decode_jpeg(data, "GRAY" if mode else "CMYK", size_wh, reduction)
    except ValueError as error:
        if any(sign in str(error).lower() for sign in _JPEG_DAMAGE_SIGNS):
            raise _corrupt(error) from error
        return None
    if mode is None:
        return None
    return Luma(
        pixels=pixels[..., 0],
        reduction=reduction,
        stored_size_wh=size_wh,
        turn=jpeg_turn(data),
        format="JPEG",
        mode=mode,
        repairs=repairs,
        block_wh=_JPEG_BLOCKS.get(sampling),
    )


def _jpeg_reduction(size_wh: Size, at_least: int | None) -> int:
    """The largest that a JPEG decoder gets for free and that leaves `at_least` pixels."""
    if at_least:
        for reduction in _JPEG_REDUCTIONS:
            if min(size_wh) >= at_least * reduction:
                return reduction
    return 1


def jpeg_turn(data: bytes) -> int:
    segments = jpeg_orientation_segments(data)
    return _turn_in(tuple(segments)) if segments else 0


@lru_cache(maxsize=64)  # the tiles of one photo share their metadata, which is slow to parse
def _turn_in(segments: tuple[bytes, ...]) -> int:
    image = Image.Image()
    for content in segments:
        if content.startswith(_EXIF_START):
            image.info.setdefault("exif", content)
        elif content.startswith(_XMP_START):
            image.info["xmp"] = content.removeprefix(_XMP_START)
    return _exif_turn(image)


def _exif_turn(image: Image.Image) -> int:
    try:
        with warnings.catch_warnings(action="ignore"):
            orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
            return FROM_EXIF.get(orientation, 0)
    except _PILLOW_ERRORS:
        return 0  # broken metadata must not cost a good picture


def _check_size(size_wh: Size) -> None:
    width, height = size_wh
    if width * height > MAX_PIXELS:
        raise _too_large()


def _too_large() -> BadInput:
    return BadInput("too-large", f"over {MAX_PIXELS // 10**6} megapixels; cut it into parts")


def _corrupt(error: Exception) -> BadInput:
    return BadInput("corrupt-image", f"cut short or damaged ({error}); copy it again")
