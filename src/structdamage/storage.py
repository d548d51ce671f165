"""Files that appear whole or not at all, and a cache of them."""

import errno
import hashlib
import os
import re
import shutil
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from structdamage.errors import UserError

T = TypeVar("T")
PARTIAL = ".partial"
Location = str | os.PathLike[str]

_LOCK = ".lock"
# Earlier releases put the name of a folder in front of the random part.
_PARTIAL_OR_LOCK = re.compile(r"(\.(?:.+\.)?[0-9a-f]{32}\.partial)(?:\.lock)?")
_CANNOT_FLUSH = (errno.EINVAL, errno.ENOTSUP)  # some network and FUSE file systems
_REPLACE_WAITS_S = (0.05, 0.2, 0.5, 1, 2)
_CRC_BYTES = 4

_PACKAGE = Path(__file__).parent
_BUILD_CODE = (
    "builders",
    "dataset",
    "harmonize",
    "imaging",
    "licenses",
    "matching",
    "taxonomy.py",
)
# No scan or pixel comparison runs these. It lists the exceptions, so that a new file is safe.
_NOT_SCANNING = (
    "builders/downloads.py",
    "builders/synthetic.py",
    "builders/transfer.py",
    "dataset/checksums.py",
    "dataset/folder.py",
    "dataset/info.py",
    "dataset/manifest.py",
    "dataset/reader.py",
    "dataset/tables.py",
    "harmonize/accounting.py",
    "harmonize/annotations/carrying.py",
    "harmonize/annotations/merge.py",
    "harmonize/corrections/",
    "harmonize/inheritance.py",
    "harmonize/last_build.py",
    "harmonize/linking.py",
    "harmonize/scanning/advice.py",
    "harmonize/settling.py",
    "harmonize/shards/",
    "harmonize/splitting/",
    "harmonize/withdraw",
    "imaging/overlay.py",
    "imaging/skeleton.py",
    "matching/dedup.py",
    "matching/relatives.py",
    "matching/sheet.py",
    "matching/tracing/",
)
_DECIDING_LIBRARIES = (
    "structdamage",
    "numpy",
    "pillow",
    "simplejpeg",
    "opencv-python-headless",
    "faiss-cpu",
    "pyarrow",
)


@contextmanager
def whole_file(path: Path, *, durable: bool = False) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds.

    A `durable` file survives a power cut too. That takes time, which a cache is not worth.
    """
    with partial_in(path.parent) as partial:
        yield partial
        if durable:
            flush_file(partial)
        replace(partial, path)
    if durable:
        flush_folder(path.parent)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Like `whole_file`, for a folder that must be new or empty."""
    target = path.resolve()
    remove_abandoned(target.parent)
    remove_abandoned(target)
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} is not empty. Name a new or empty folder with --out.")
    with partial_in(target.parent) as partial:
        partial.mkdir()
        yield partial
        if target.exists():  # it may be a mount point, or the working directory
            for entry in list(partial.iterdir()):
                shutil.move(entry, target)
        else:
            replace(partial, target)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. If the process is killed, the next one to need such a folder removes it."""
    with partial_in(Path(tempfile.gettempdir())) as folder:
        folder.mkdir(mode=0o700)
        yield folder


@contextmanager
def partial_in(folder: Path) -> Iterator[Path]:
    """An unused name in `folder`. Whatever has it after the block is removed.

    A lock beside it, which ends with the process, tells others that it is not abandoned.
    """
    from filelock import FileLock

    folder.mkdir(parents=True, exist_ok=True)
    _remove_abandoned_once(folder)
    partial = folder / f".{uuid.uuid4().hex}{PARTIAL}"
    lock = partial.with_name(partial.name + _LOCK)
    try:
        with FileLock(lock):
            yield partial
    finally:
        _remove(partial)
        _remove(lock)


def remove_abandoned(folder: Path) -> None:
    """Remove what killed commands left half written in this folder."""
    from filelock import FileLock

    try:
        matches = map(_PARTIAL_OR_LOCK.fullmatch, os.listdir(folder))
    except OSError:
        return
    for name in {match[1] for match in matches if match}:
        lock = folder / (name + _LOCK)
        with suppress(OSError):  # its writer is alive, or it is another user's
            with FileLock(lock, timeout=0):
                _remove(folder / name)
            _remove(lock)


# A cache gets thousands of files, and listing it for each would take longer than writing them.
_remove_abandoned_once = cache(remove_abandoned)


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink()


def replace(source: Path, target: Path) -> None:
    """Rename over `target`. Windows refuses while a reader or a virus scanner has either open."""
    for wait_s in _REPLACE_WAITS_S if sys.platform == "win32" else ():
        with suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(wait_s)
    return os.replace(source, target)


def flush_file(path: Path) -> None:
    """Wait until the file's content is on the disk."""
    _flush(path, os.O_RDWR)  # Windows flushes only what is open for writing


def flush_folder(path: Path) -> None:
    """Wait until the folder's list of names is on the disk. Windows has no call for that."""
    if sys.platform != "win32":
        _flush(path, os.O_RDONLY)


def _flush(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        if sys.platform == "darwin":
            import fcntl

            # There, `fsync` leaves the data in the drive's own cache. Network drives lack this call.
            with suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
                return
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in _CANNOT_FLUSH:
            raise
    finally:
        os.close(descriptor)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_stamp(path: Path) -> tuple[int, ...] | None:
    """Changes when the file is written to or replaced. None if it is missing."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(*parts: object) -> str:
    """A short name for these values."""
    encoded = msgspec.msgpack.encode(parts, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]


@cache
def libraries() -> dict[str, str]:
    """Versions of the libraries that decide the bytes of a dataset."""
    from importlib.metadata import PackageNotFoundError, version

    versions = {name: version(name) for name in _DECIDING_LIBRARIES}
    with suppress(PackageNotFoundError):  # it has no wheels for some platforms
        versions["turbojpeg"] = version("turbojpeg")
    return versions


@cache
def code_digest(*places: str, without: tuple[str, ...] = ()) -> str:
    """Changes with these files and folders of the package, and with the libraries."""
    return digest([path.read_bytes() for path in code_files(*places, without=without)], libraries())


def code_files(*places: str, without: tuple[str, ...] = ()) -> list[Path]:
    """The code and templates in these places, but for paths that start with one of `without`."""
    files = []
    for place in places:
        for path in [_PACKAGE / place, *sorted((_PACKAGE / place).rglob("*"))]:
            is_left_out = path.relative_to(_PACKAGE).as_posix().startswith(without)
            if path.suffix in (".py", ".md") and not is_left_out:
                files.append(path)
    return files


def code_version() -> str:
    """Changes with any code or library that could change a cached scan or pixel comparison."""
    return code_digest(*_BUILD_CODE, without=_NOT_SCANNING)


def build_version() -> str:
    """Changes with any code or library that could change a file of a dataset, its card included."""
    return code_digest(*_BUILD_CODE, "cards", "pipeline.py")


def user_cache() -> Path:
    """For what commands derive from datasets that they only read."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STRUCTDAMAGE_CACHE") or home / "structdamage")


class Cache:
    """A folder of typed values. Any of them may be deleted at any time between runs.

    They are not flushed, so each has a checksum to show what a power cut did to it.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, name: str, kind: type[T]) -> T | None:
        """None if the value is missing, damaged or of another type."""
        try:
            stored = memoryview((self.folder / name).read_bytes())
            encoded = stored[:-_CRC_BYTES]
            if stored[-_CRC_BYTES:] != _crc(encoded):
                return None
            return msgspec.msgpack.decode(encoded, type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, name: str, value: object) -> None:
        encoded = msgspec.msgpack.encode(value)
        with whole_file(self.folder / name) as partial, partial.open("wb") as file:
            file.writelines([encoded, _crc(encoded)])


def _crc(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(_CRC_BYTES)
