"""List the files in an archive. Zips are read in place; the other kinds go through the spool."""

import lzma
import os
import re
import stat
import struct
import tarfile
import zipfile
import zlib
from functools import partial
from typing import NamedTuple

from structdamage.builders.files import streams
from structdamage.builders.files.entries import Entry, Listed, files_of
from structdamage.builders.files.reference import (
    DEFLATE,
    DEFLATE64,
    STORED,
    ZIP_HEADER,
    FileRef,
    Window,
)
from structdamage.builders.files.spool import Spool
from structdamage.errors import BadInput, UserError

ARCHIVE_SUFFIX = re.compile(r"\.(zip|7z|rar|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_ZIP_OFFSET_WRAP = 1 << 32
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_FLAG = 0x800
_ZIP_ENCODING = "cp437"  # by the zip specification, of names without the UTF-8 flag
_MAX_LINK_BYTES = 4096
_UNDECODABLE_BYTE = re.compile("[\ud800-\udfff]")  # as `os.fsdecode` escapes it
_ESCAPED_BYTE = re.compile("%[89A-F][0-9A-F]")  # as `readable_name` writes it
_MALFORMED = (
    zipfile.BadZipFile,
    tarfile.TarError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    NotImplementedError,
    UnicodeDecodeError,
)


class Content(NamedTuple):
    files: list[Listed]  # by the names that the archive states
    odd_name: str | None  # an example, if names were not in the encoding that was expected


def members(archive: FileRef, spool: Spool, *, name: str, encoding: str) -> Content:
    """Its kind is told by content. `name` is for messages; `encoding` is that of its names."""
    try:
        start = next(archive.blocks(), b"")
        if start.startswith(b"PK"):
            return _zip_content(spool.seekable(archive), spool, encoding)
        if start.lstrip().startswith(b"<"):
            raise BadInput(
                "corrupt-archive", "a web page, not an archive; download it in a browser"
            )
        is_tar = not start.startswith((b"Rar!", b"7z\xbc\xaf"))
        return _streamed_content(archive, spool, encoding, is_tar=is_tar)
    except streams.NoUnpacker as error:
        raise UserError(
            f"{name} needs libarchive or its bsdtar: apt install libarchive13, dnf install"
            " libarchive, or conda install libarchive. macOS has it, and so has Windows since 10,"
            " as System32\\tar.exe. Or put the unpacked folder in place of the archive."
        ) from error
    except _MALFORMED as error:
        raise streams.malformed(error) from error


def _streamed_content(archive: FileRef, spool: Spool, encoding: str, *, is_tar: bool) -> Content:
    decode = partial(_decoded_name, encoding=encoding)

    def stream() -> streams.Stream:
        if is_tar:
            return streams.tar_stream(archive.stream(), decode)
        return streams.libarchive_stream(archive, spool, decode)

    entries = streams.spooled(archive, spool, stream, key=encoding)
    odd_names = (entry.name for entry in entries if _ESCAPED_BYTE.search(entry.name))
    return Content(files_of(entries), odd_name=next(odd_names, None))


def _decoded_name(name: bytes, encoding: str) -> str:
    return readable_name(name.decode(encoding, errors="surrogateescape"))


def _zip_content(archive: FileRef, spool: Spool, encoding: str) -> Content:
    try:
        return _zip_content_in(encoding, archive, spool)
    except UnicodeDecodeError:
        files = _zip_content_in(_ZIP_ENCODING, archive, spool).files
        odd_names = (name for name, _ in files if not name.isascii())
        return Content(files, odd_name=next(odd_names, None))


def _zip_content_in(encoding: str, archive: FileRef, spool: Spool) -> Content:
    with Window(archive) as window:
        listed = zipfile.ZipFile(window, metadata_encoding=encoding).infolist()
        infos = [info for info in listed if not info.filename.endswith(("/", "\\"))]
        if any(info.flag_bits & _ZIP_ENCRYPTED_FLAG for info in infos):
            raise streams.encrypted()
        if any(info.compress_type not in (STORED, DEFLATE, DEFLATE64) for info in infos):
            return _streamed_content(archive, spool, encoding, is_tar=False)
        entries = [_zip_entry(info, archive, window, encoding) for info in infos]
    return Content(files_of(entries), odd_name=None)


def _zip_entry(info: zipfile.ZipInfo, archive: FileRef, window: Window, encoding: str) -> Entry:
    file = FileRef(
        container=archive.container,
        size_bytes=info.file_size,
        stamp=info.CRC,
        offset=window.start + _header_offset(info, window, encoding),
        zip_method=info.compress_type,
        packed_size_bytes=info.compress_size,
    )
    unix_mode = info.external_attr >> 16
    if stat.S_ISLNK(unix_mode) and file.size_bytes <= _MAX_LINK_BYTES:
        return Entry(info.filename, "symbolic link", target=_decoded_name(file.read(), encoding))
    return Entry(info.filename, file=file)


def _header_offset(entry: zipfile.ZipInfo, window: Window, encoding: str) -> int:
    """Old zip tools let offsets wrap at 4 GiB (CODEBRIM): find the header that has this name."""
    stated_offset = entry.header_offset
    if window.size_bytes > _ZIP_OFFSET_WRAP:
        is_utf8 = entry.flag_bits & _ZIP_UTF8_FLAG
        name = entry.orig_filename.encode("utf-8" if is_utf8 else encoding)
        unwrapped = range(stated_offset % _ZIP_OFFSET_WRAP, window.size_bytes, _ZIP_OFFSET_WRAP)
        for offset in [stated_offset, *unwrapped]:
            window.seek(offset)
            header = window.read(ZIP_HEADER.size + len(name))
            if header.startswith(b"PK\x03\x04") and header.endswith(name):
                return offset
    return min(max(stated_offset, 0), window.size_bytes)


def readable_name(name: str | bytes) -> str:
    """A file name as valid text, whatever bytes it is made of."""
    return _UNDECODABLE_BYTE.sub(_percent_escape, os.fsdecode(name))


def _percent_escape(match: re.Match[str]) -> str:
    byte = ord(match[0]) & 0xFF
    return f"%{byte:02X}"
