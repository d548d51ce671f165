"""List the files in an archive. Zips are read in place; the other kinds go through the spool."""

import io
import lzma
import os
import re
import struct
import tarfile
import zipfile
import zlib
from functools import partial
from typing import Any

from structdamage.builders.files.reference import DEFLATE, DEFLATE64, STORED, ZIP_HEADER, FileRef
from structdamage.builders.files.spool import Members, Spool
from structdamage.errors import BadInput, UserError

ARCHIVE_SUFFIX = re.compile(r"\.(zip|7z|rar|tar|tgz|tbz2|txz|tar\.(gz|bz2|xz))$", re.IGNORECASE)
_ZIP_OFFSET_WRAP = 1 << 32
_ZIP_ENCRYPTED_FLAG = 0x1
_ZIP_UTF8_FLAG = 0x800
_BLOCK_BYTES = 1 << 20
_UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")  # as `os.fsdecode` escapes it
_MALFORMED = (
    zipfile.BadZipFile,
    tarfile.TarError,
    EOFError,
    zlib.error,
    lzma.LZMAError,
    struct.error,
    NotImplementedError,
)


def members(archive: FileRef, spool: Spool, *, name: str, encoding: str) -> dict[str, FileRef]:
    """Its kind is told by content. `name` is for messages; `encoding` is that of its names."""
    try:
        start = next(archive.blocks(), b"")
        if start.startswith(b"PK"):
            return _zip_members(_seekable(archive, spool), spool, encoding)
        if start.startswith((b"Rar!", b"7z\xbc\xaf")):
            return spool.unpack(archive, lambda: _libarchive_members(_seekable(archive, spool)))
        if start.lstrip().startswith(b"<"):
            raise BadInput(
                "corrupt-archive", "a web page, not an archive; download it in a browser"
            )
        return spool.unpack(archive, partial(_tar_members, archive, encoding), settings=encoding)
    except UnicodeDecodeError as error:
        raise UserError(
            f"{name}: the file names inside are not in {encoding}. State their encoding in"
            ' source.toml: name_encoding = "gbk" (Chinese), "cp932" (Japanese) or "cp437" (Western).'
        ) from error
    except _MALFORMED as error:
        raise _malformed(error) from error


def _malformed(error: object) -> BadInput:
    return BadInput(
        "corrupt-archive",
        f"malformed or cut short ({error}); finish the download, or put the unpacked folder here",
    )


def _seekable(archive: FileRef, spool: Spool) -> FileRef:
    if archive.zip_method in (None, STORED):
        return archive
    return spool.whole(archive)


def _zip_members(archive: FileRef, spool: Spool, encoding: str) -> dict[str, FileRef]:
    with _Window(archive) as window:
        listed = zipfile.ZipFile(window, metadata_encoding=encoding).infolist()
        entries = [entry for entry in listed if not entry.filename.endswith(("/", "\\"))]
        if any(entry.flag_bits & _ZIP_ENCRYPTED_FLAG for entry in entries):
            raise BadInput("encrypted-archive", "it needs a password; put the unpacked folder here")
        if any(entry.compress_type not in (STORED, DEFLATE, DEFLATE64) for entry in entries):
            return spool.unpack(archive, partial(_libarchive_members, archive))
        return {
            entry.filename: FileRef(
                container=archive.container,
                size_bytes=entry.file_size,
                stamp=entry.CRC,
                offset=window.start + _header_offset(entry, window, encoding),
                zip_method=entry.compress_type,
                packed_size_bytes=entry.compress_size,
            )
            for entry in entries
        }


def _header_offset(entry: zipfile.ZipInfo, window: "_Window", encoding: str) -> int:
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


def _tar_members(archive: FileRef, encoding: str) -> Members:
    stream = archive.stream()
    with tarfile.open(fileobj=stream, mode="r|*", encoding=encoding, errors="strict") as tar:
        for entry in tar:
            file = tar.extractfile(entry) if entry.isfile() else None
            if file:
                yield entry.name, iter(partial(file.read, _BLOCK_BYTES), b"")


def _libarchive_members(archive: FileRef) -> Members:
    try:
        import libarchive
    except (ImportError, OSError, AttributeError, TypeError) as error:
        raise UserError(
            "RAR and 7z archives need libarchive: apt install libarchive13, or brew install"
            " libarchive. Or unpack them yourself."
        ) from error
    try:
        with _Window(archive) as window, libarchive.stream_reader(window) as entries:
            for entry in entries:
                if entry.isfile:
                    yield readable_name(entry.pathname), entry.get_blocks(_BLOCK_BYTES)
    except libarchive.ArchiveError as error:
        raise _malformed(error.msg) from error


def readable_name(name: str | bytes) -> str:
    """A file name as valid text, whatever bytes it is made of."""
    return _UNDECODABLE_BYTE.sub(_percent_escape, os.fsdecode(name))


def _percent_escape(match: re.Match[str]) -> str:
    byte = ord(match[0]) & 0xFF
    return f"%{byte:02X}"


class _Window(io.RawIOBase):
    """An uncompressed file inside another, as a file of its own."""

    def __init__(self, ref: FileRef) -> None:
        self.start = ref.start()
        self.size_bytes = ref.size_bytes
        self._position = 0
        self._file = io.FileIO(ref.container)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_CUR:
            offset += self._position
        elif whence == os.SEEK_END:
            offset += self.size_bytes
        self._position = max(0, offset)
        return self._position

    def readinto(self, buffer: Any) -> int:
        position = min(self._position, self.size_bytes)
        unread_bytes = self.size_bytes - position
        self._file.seek(self.start + position)
        count = self._file.readinto(memoryview(buffer)[:unread_bytes])
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
