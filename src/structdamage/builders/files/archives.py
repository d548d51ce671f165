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
_WRAP = 1 << 32
_BROKEN = (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError, struct.error)


def members(archive: FileRef, name: str, spool: Spool, encoding: str) -> dict[str, FileRef]:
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
        return spool.unpack(archive, partial(_tar_members, archive, encoding), encoding)
    except UnicodeDecodeError as error:
        raise UserError(
            f"{name}: the file names inside are not in {encoding}. State their encoding in"
            ' source.toml: name_encoding = "gbk" (Chinese), "cp932" (Japanese) or "cp437" (Western).'
        ) from error
    except (*_BROKEN, NotImplementedError) as error:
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
        if any(entry.flag_bits & 1 for entry in entries):
            raise BadInput("encrypted-archive", "it needs a password; put the unpacked folder here")
        if any(entry.compress_type not in (STORED, DEFLATE, DEFLATE64) for entry in entries):
            return spool.unpack(archive, partial(_libarchive_members, archive))
        return {
            entry.filename: FileRef(
                archive.container,
                entry.file_size,
                entry.CRC,
                window.start + _header_offset(entry, window, encoding),
                entry.compress_type,
                entry.compress_size,
            )
            for entry in entries
        }


def _header_offset(entry: zipfile.ZipInfo, window: "_Window", encoding: str) -> int:
    """Old zip tools let offsets wrap at 4 GiB (CODEBRIM): find the header that has this name."""
    if window.size > _WRAP:
        name = entry.orig_filename.encode("utf-8" if entry.flag_bits & 0x800 else encoding)
        for offset in [
            entry.header_offset,
            *range(entry.header_offset % _WRAP, window.size, _WRAP),
        ]:
            window.seek(offset)
            header = window.read(ZIP_HEADER.size + len(name))
            if header.startswith(b"PK\x03\x04") and header.endswith(name):
                return offset
    return min(max(entry.header_offset, 0), window.size)


def _tar_members(archive: FileRef, encoding: str) -> Members:
    with tarfile.open(None, "r|*", archive.stream(), encoding=encoding, errors="strict") as tar:
        for entry in tar:
            if entry.isfile() and (file := tar.extractfile(entry)):
                yield entry.name, iter(partial(file.read, 1 << 20), b"")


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
                    yield readable_name(entry.pathname), entry.get_blocks(1 << 20)
    except libarchive.ArchiveError as error:
        raise _malformed(error.msg) from error


def readable_name(name: str | bytes) -> str:
    """A file name as valid text, whatever bytes it is made of."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", os.fsdecode(name))


class _Window(io.RawIOBase):
    """An uncompressed file inside another, as a file of its own."""

    def __init__(self, ref: FileRef) -> None:
        self.start, self.size, self._position = ref.start(), ref.size_bytes, 0
        self._file = io.FileIO(ref.container)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self.size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        self._file.seek(self.start + min(self._position, self.size))
        count = self._file.readinto(memoryview(buffer)[: max(0, self.size - self._position)])
        self._position += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()
