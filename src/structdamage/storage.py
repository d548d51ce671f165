"""Files that appear whole or not at all, and a cache of them."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec

from structdamage.errors import UserError

T = TypeVar("T")
PARTIAL = ".partial"
Location = str | os.PathLike[str]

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
def whole_file(path: Path) -> Iterator[Path]:
    """A temporary name to write to, which becomes `path` if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def whole_folder(path: Path) -> Iterator[Path]:
    """Like `whole_file`, for a folder that must be new or empty."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise UserError(f"{path} is not empty. Name a new or empty folder with --out.")
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{uuid.uuid4().hex}{PARTIAL}")
    partial.mkdir(parents=True)
    try:
        yield partial
        if target.exists():  # it may be a mount point, or the working directory
            for entry in partial.iterdir():
                shutil.move(entry, target)
        else:
            partial.rename(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def digest(*parts: object) -> str:
    """A short name for these values."""
    encoded = msgspec.msgpack.encode(parts, order="deterministic")
    return hashlib.sha256(encoded).hexdigest()[:16]


@cache
def libraries() -> dict[str, str]:
    """Versions of the libraries that decide the bytes of a dataset."""
    from importlib.metadata import version

    return {name: version(name) for name in _DECIDING_LIBRARIES}


@cache
def code_version() -> str:
    """Changes with any code or library that could change a cached result."""
    package = Path(__file__).parent
    folders = ("builders", "dataset", "harmonize", "imaging", "licenses", "cards", "matching")
    files = sorted(path for folder in folders for path in (package / folder).rglob("*.py"))
    files += [package / "pipeline.py", package / "taxonomy.py"]
    return digest([path.read_bytes() for path in files], libraries())


def user_cache() -> Path:
    """For what commands derive from datasets that they only read."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("STRUCTDAMAGE_CACHE") or home / "structdamage")


class Cache:
    """A folder of typed values. Any of them may be deleted at any time between runs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def load(self, name: str, kind: type[T]) -> T | None:
        """None if the value is missing, damaged or of another type."""
        try:
            return msgspec.msgpack.decode((self.folder / name).read_bytes(), type=kind)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, name: str, value: object) -> None:
        with whole_file(self.folder / name) as partial:
            partial.write_bytes(msgspec.msgpack.encode(value))
