"""A reference to the bytes of one file, on disk or inside an archive, that any worker can read."""

import hashlib
import io
import os
import struct
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import msgspec

from structdamage.errors import BadInput

MAX_FILE_BYTES = 2 << 30
STORED, DEFLATE, DEFLATE64 = 0, 8, 9
ZIP_HEADER = struct.Struct("<4s22xHH")  # signature, length of the name, length of the extras
_BLOCK = 1 << 16
_FILES_AHEAD, _BYTES_AHEAD = 32, 1 << 20  # larger files are read ahead by the system anyway


class FileRef(msgspec.Struct, frozen=True, array_like=True, gc=False):
    container: bytes  # a path, which need not be valid text
    size_bytes: int
    stamp: int  # changes when the content may have
    offset: int = 0
    zip_method: int | None = None  # set when `offset` is that of a zip member's header
    packed_size: int = 0

    def read(self) -> bytes:
        if self.size_bytes > MAX_FILE_BYTES:
            raise BadInput("too-large", f"over {MAX_FILE_BYTES >> 30} GiB; split it")
        if self.zip_method is not None:
            return b"".join(self.blocks())
        with self._open() as file:
            return file.read(self.size_bytes)

    def text(self) -> str:
        try:
            return self.read().decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise BadInput("bad-encoding", "not UTF-8 text; save it again as UTF-8") from error

    def sha256(self) -> str:
        state = hashlib.sha256()
        for block in self.blocks():
            state.update(block)
        return state.hexdigest()

    def stream(self) -> BinaryIO:
        """For reading a file of any size once, from its start."""
        return io.BufferedReader(_Stream(self.blocks()))

    def blocks(self) -> Iterator[bytes]:
        is_member = self.zip_method is not None
        unpack, left = self._unpacker(), self.packed_size if is_member else self.size_bytes
        checksum = produced = 0
        with self._open() as file:
            while left > 0 and (block := file.read(min(left, _BLOCK))):
                left -= len(block)
                try:
                    block = unpack(block)
                except (zlib.error, ValueError):
                    break
                checksum, produced = zlib.crc32(block, checksum), produced + len(block)
                if produced > self.size_bytes:
                    break
                yield block
        if is_member and (produced, checksum) != (self.size_bytes, self.stamp):
            raise BadInput("corrupt-member", "its checksum in the archive is wrong; download again")

    def start(self) -> int:
        """Where the content begins in the container."""
        with self._open() as file:
            return file.tell()

    def _open(self) -> io.FileIO:
        try:
            file = io.FileIO(self.container)
        except OSError as error:
            raise BadInput("unreadable", f"{error.strerror}; restore or allow it") from error
        if self.offset:
            file.seek(self.offset)
        if self.zip_method is not None:
            header = file.read(ZIP_HEADER.size).ljust(ZIP_HEADER.size, b"\0")
            file.seek(sum(ZIP_HEADER.unpack(header)[1:]), os.SEEK_CUR)
        return file

    def _unpacker(self) -> Callable[[bytes], bytes]:
        if self.zip_method == DEFLATE64:
            import inflate64

            return inflate64.Inflater().inflate
        return zlib.decompressobj(-zlib.MAX_WBITS).decompress if self.zip_method else bytes


def read_ahead(refs: Iterable[FileRef]) -> Iterator[Callable[[], bytes]]:
    """Each file's `read`, with the disk already at work on the next few."""
    opened: deque[tuple[FileRef, int | None]] = deque()

    def oldest() -> Iterator[Callable[[], bytes]]:
        ref, descriptor = opened[0]
        is_plain = descriptor is not None and ref.zip_method is None
        yield (
            partial(os.pread, descriptor or 0, ref.size_bytes, ref.offset) if is_plain else ref.read
        )
        if opened.popleft()[1] is not None:
            os.close(descriptor or 0)

    try:
        for ref in refs:
            opened.append((ref, _announced(ref)))
            if len(opened) > _FILES_AHEAD:
                yield from oldest()
        while opened:
            yield from oldest()
    finally:
        for _, descriptor in opened:
            if descriptor is not None:
                os.close(descriptor)


def _announced(ref: FileRef) -> int | None:
    """A descriptor of the file; None leaves it, and any fault, to `read`."""
    if sys.platform != "linux" or ref.size_bytes > _BYTES_AHEAD:
        return None
    try:
        descriptor = os.open(ref.container, os.O_RDONLY)
    except OSError:
        return None
    os.posix_fadvise(descriptor, ref.offset, ref.size_bytes + 1, os.POSIX_FADV_WILLNEED)
    return descriptor


def on_disk(path: str | os.PathLike[str], status: os.stat_result | None = None) -> FileRef:
    status = status or os.stat(path)
    # The change time cannot be set back, so an edit that keeps size and mtime is still seen.
    return FileRef(os.fsencode(path), status.st_size, status.st_mtime_ns ^ status.st_ctime_ns >> 1)


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._blocks, b""))
        count = min(len(buffer), len(self._rest))
        buffer[:count], self._rest = self._rest[:count], self._rest[count:]
        return count
