"""The one file walker: folders, links and nested archives, as a flat list of files."""

import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

from structdamage.builders.files.archives import ARCHIVE_SUFFIX, members, readable_name
from structdamage.builders.files.reference import FileRef, on_disk
from structdamage.builders.files.spool import Spool
from structdamage.dataset.source import Source
from structdamage.errors import BadInput, UserError

IMAGE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif"),
    *(".heic", ".heif", ".avif", ".jp2", ".ppm", ".pgm"),
)
MAX_ARCHIVE_DEPTH = 5
_JUNK = re.compile(r"(?:^|/)(?:\.|__MACOSX/|@eaDir/|Thumbs\.db$|desktop\.ini$|~\$)")


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def is_junk(path: str) -> bool:
    return _JUNK.search(path) is not None


def globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches a path that one of the patterns names, or that lies in a folder so named."""
    cleaned = [clean_path(pattern) for pattern in patterns]
    # The literal form too, since brackets are common in file names.
    forms = [f"{translate(p)}|{translate(p + '/*')}|{re.escape(p)}\\Z" for p in cleaned]
    return re.compile("|".join(forms) or "(?!)", re.IGNORECASE)


def clean_path(path: str) -> str:
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def disk_files(folder: Path) -> Iterator[tuple[str, FileRef | BadInput]]:
    """Every file below a folder, with its relative path. Hidden folders are not entered."""

    def walk(
        path: str, prefix: str, parents: frozenset[str]
    ) -> Iterator[tuple[str, FileRef | BadInput]]:
        if (real := os.path.realpath(path)) in parents:
            return
        try:
            entries = sorted(os.scandir(path), key=lambda entry: entry.name)
        except OSError as error:
            raise UserError(f"Cannot list {path}: {error.strerror}.") from error
        for entry in entries:
            name = entry.name
            relative = prefix + (name if name.isascii() else clean_path(readable_name(name)))
            if entry.is_file():
                yield relative, on_disk(entry.path, entry.stat())
            elif not entry.is_dir():
                yield relative, BadInput("unreadable", "a broken link, or not a regular file")
            elif name.startswith("."):
                yield relative, BadInput("system-file", "a hidden folder")
            else:
                yield from walk(entry.path, relative + "/", parents | {real})

    return walk(os.path.abspath(folder), "", frozenset())


class Walk:
    """The files of one source, with each archive replaced by its content."""

    def __init__(self, source: Source, spool: Spool) -> None:
        self.files: dict[str, FileRef] = {}
        self.problems: dict[str, BadInput] = {}
        self._source, self._spool = source, spool
        self._skip = globs((*source.skip, *(f"*/{pattern}" for pattern in source.skip)))

    def add(self, found: list[tuple[str, FileRef | BadInput]], depth: int = 0) -> None:
        archives = []
        for path, ref in found:
            if is_junk(path):
                self.problems[path] = BadInput("system-file", "left by an operating system or tool")
            elif isinstance(ref, BadInput):
                self.problems[path] = ref
            elif self._source.skip and self._skip.match(path):
                self.problems[path] = BadInput("not-used", "no part of the data")
            elif ARCHIVE_SUFFIX.search(path):
                archives.append((path, ref))
            else:
                while path in self.files:  # names that differ only in Unicode form
                    path = "~.".join(path.rsplit(".", 1)) if "." in path else f"{path}~"
                self.files[path] = ref
        for path, ref in archives:
            try:
                self.add(self._unpacked(path, ref, depth), depth + 1)
            except BadInput as problem:
                self.problems[path] = problem

    def _unpacked(
        self, path: str, ref: FileRef, depth: int
    ) -> list[tuple[str, FileRef | BadInput]]:
        if depth >= MAX_ARCHIVE_DEPTH:
            raise BadInput(
                "too-large", f"archives nested over {MAX_ARCHIVE_DEPTH} deep; unpack some"
            )
        name = f"{self._source.name}/{path}"
        listed = members(ref, name, self._spool, self._source.name_encoding)
        inside = sorted(((clean_path(n), m) for n, m in listed.items()), key=lambda item: item[0])
        # As desktops do: loose images get a folder of the archive's name, which may be a class.
        here, own_folder = path[: path.rfind("/") + 1], ARCHIVE_SUFFIX.sub("/", path)
        is_loose = any("/" not in name and is_image(name) for name, _ in inside)
        # What the user has unpacked already is not an input twice.
        new = [
            (name, member)
            for name, member in inside
            if not self._holds(here + name, member) and not self._holds(own_folder + name, member)
        ]
        collides = any(here + name in self.files for name, _ in new)
        prefix = own_folder if is_loose or collides else here
        return [(prefix + name, member) for name, member in new]

    def _holds(self, path: str, member: FileRef) -> bool:
        return path in self.files and same_content(self.files[path], member)


def same_content(first: FileRef, second: FileRef) -> bool:
    if first.size_bytes != second.size_bytes:
        return False
    try:
        a, b = first.stream(), second.stream()
        return all(block == b.read(len(block)) for block in iter(lambda: a.read(1 << 20), b""))
    except BadInput:
        return False
