"""Unpack the archives that can only be read from start to end: tar, RAR and 7z."""

import io
import os
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import IO, Any, Self

import msgspec

from structdamage.builders.files.entries import Entry
from structdamage.builders.files.reference import FileRef, Window
from structdamage.builders.files.spool import Members, Spool
from structdamage.errors import BadInput

_BLOCK_BYTES = 1 << 20
_LIST_OF_ENTRIES = "entries"  # its name in the spool

Stream = Iterator[tuple[Entry, Iterable[bytes]]]  # each entry, and its content in blocks
Decode = Callable[[bytes], str]  # for the names of entries


class NoUnpacker(Exception):
    """This machine has neither libarchive nor bsdtar."""


def spooled(archive: FileRef, spool: Spool, stream: Callable[[], Stream], key: str) -> list[Entry]:
    """The entries, with their files in the spool. `key` is whatever else decides them."""

    def members() -> Members:
        entries = []
        for number, (entry, blocks) in enumerate(stream()):
            entries.append(entry)
            yield str(number), blocks  # by number, since names may repeat
        yield _LIST_OF_ENTRIES, [msgspec.msgpack.encode(entries)]

    files = spool.unpack(archive, members, settings=key)
    entries = msgspec.msgpack.decode(files[_LIST_OF_ENTRIES].read(), type=list[Entry])
    return [
        entry._replace(file=files[str(number)]) if entry.kind == "file" else entry
        for number, entry in enumerate(entries)
    ]


def tar_stream(file: IO[bytes], decode: Decode) -> Stream:
    def decoded(name: str) -> str:
        # A name in a pax header is Unicode. Any other is bytes, which tarfile has only escaped.
        try:
            return decode(name.encode("ascii", "surrogateescape"))
        except UnicodeEncodeError:
            return name.encode(errors="replace").decode()

    with tarfile.open(fileobj=file, mode="r|*", encoding="ascii", tarinfo=_StrictHeader) as tar:
        for header in tar:
            name = decoded(header.name)
            content = tar.extractfile(header) if header.isfile() else None
            if content:
                yield Entry(name), iter(partial(content.read, _BLOCK_BYTES), b"")
            elif header.islnk():
                yield Entry(name, "hard link", target=decoded(header.linkname)), ()
            elif header.issym():
                yield Entry(name, "symbolic link", target=decoded(header.linkname)), ()
            elif not header.isdir():
                yield Entry(name, "special"), ()


class _StrictHeader(tarfile.TarInfo):
    """tarfile takes a missing or damaged header for the end, and drops the rest in silence."""

    @classmethod
    def fromtarfile(cls, tar: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(tar)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":  # the real end; its class is not public
                raise
            raise tarfile.ReadError(str(error)) from error


def libarchive_stream(archive: FileRef, spool: Spool, decode: Decode) -> Stream:
    """Through the library or, where there is none, as on Windows, through its program."""
    try:
        import libarchive
    except (ImportError, OSError, AttributeError, TypeError):
        yield from _bsdtar_stream(archive, spool, decode)
        return

    def decoded(name: str | bytes | None) -> str:
        return decode(name) if isinstance(name, bytes) else name or "unnamed"

    try:
        with Window(spool.seekable(archive)) as file, libarchive.stream_reader(file) as headers:
            for header in headers:
                name = decoded(header.pathname)
                if header.islnk:
                    yield Entry(name, "hard link", target=decoded(header.linkpath)), ()
                elif header.issym:
                    yield Entry(name, "symbolic link", target=decoded(header.linkpath)), ()
                elif header.isfile:
                    yield Entry(name), _libarchive_blocks(header)
                elif not header.isdir:
                    yield Entry(name, "special"), ()
    except libarchive.ArchiveError as error:
        raise _refused(str(error.msg)) from error


def _libarchive_blocks(header: Any) -> Iterator[bytes]:
    from libarchive import ArchiveError

    is_empty = True
    try:
        for block in header.get_blocks(_BLOCK_BYTES):
            is_empty = False
            yield block
    except ArchiveError as error:
        raise _refused(str(error.msg)) from error
    # So it reads a RAR's reference to an equal file. As a label file, that would mean "undamaged".
    if is_empty and header.size is None:
        raise _refused("references to equal files are unsupported")


def _bsdtar_stream(archive: FileRef, spool: Spool, decode: Decode) -> Stream:
    """bsdtar rewrites the archive as a tar on its output, so no name reaches the file system."""
    command = [_find_bsdtar(), "-c", "-f", "-", "--format", "pax", "@-"]
    with (
        io.FileIO(spool.as_file(archive)) as file,
        tempfile.TemporaryFile() as messages,
        subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=messages) as process,
    ):
        assert process.stdout
        is_whole = True
        try:
            yield from tar_stream(process.stdout, decode)
        except tarfile.TarError:
            is_whole = False
        process.communicate()
        if process.returncode or not is_whole:
            messages.seek(0)
            first_line = messages.readline().decode(errors="replace")
            raise _refused(first_line.rpartition(": ")[2].strip())


def _find_bsdtar() -> str:
    # Windows calls it tar. It is looked for in its own folder, since Git brings GNU's tar.
    windows = os.environ.get("SYSTEMROOT")
    on_windows = shutil.which(os.path.join(windows, "System32", "tar.exe")) if windows else None
    program = on_windows or shutil.which("bsdtar")
    if not program:
        raise NoUnpacker
    return program


def _refused(message: str) -> BadInput:
    """What a message of libarchive means to the user."""
    message = message.rstrip(".")
    if "encrypt" in message.lower():
        return encrypted()
    if any(sign in message.lower() for sign in ("support", "unavailable")):
        return BadInput(
            "unsupported-archive",
            f"it may be whole, but libarchive cannot read its kind ({message}); unpack it with"
            " 7-Zip, unar or unrar, and put the folder here",
        )
    return malformed(message.replace("(null)", "unreadable data"))


def encrypted() -> BadInput:
    return BadInput("encrypted-archive", "it needs a password; put the unpacked folder here")


def malformed(error: object) -> BadInput:
    return BadInput(
        "corrupt-archive",
        f"malformed or cut short ({error}); finish the download, or put the unpacked folder here",
    )
