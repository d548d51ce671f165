"""The one file walker: folders, links and nested archives, as a flat list of files."""

import os
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import translate
from pathlib import Path

from structdamage.builders.files import bundles
from structdamage.builders.files.archives import ARCHIVE_SUFFIX, members, readable_name
from structdamage.builders.files.entries import Listed as Listed
from structdamage.builders.files.entries import with_tilde
from structdamage.builders.files.reference import FileRef, on_disk
from structdamage.builders.files.reference import same_content as same_content
from structdamage.builders.files.spool import Spool
from structdamage.dataset.source import Source
from structdamage.errors import BadInput, UserError

IMAGE_SUFFIXES = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".mpo",
    ".png",
    ".bmp",
    ".tif",
    ".tiff",
    ".webp",
    ".gif",
    ".heic",
    ".heif",
    ".avif",
    ".jp2",
    ".ppm",
    ".pgm",
)
MAX_ARCHIVE_DEPTH = 5
# Of a path in lower case with a slash before it
_JUNK = re.compile(r"/(?:\.|__macosx/|@eadir/|thumbs\.db$|desktop\.ini$|~\$)")
# Windows keeps these at the top of each drive, and lets nobody list them.
_SYSTEM_FOLDERS = ("$recycle.bin", "system volume information")


def is_image(path: str) -> bool:
    return path.lower().endswith(IMAGE_SUFFIXES)


def is_junk(path: str) -> bool:
    return _JUNK.search(f"/{path.lower()}") is not None


def globs(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches a path that one of the patterns names, or that lies in a folder so named."""
    expressions = []
    for pattern in map(clean_path, patterns):
        expressions.append(translate(pattern))
        expressions.append(translate(f"{pattern}/*"))
        # The literal form too, since brackets are common in file names.
        expressions.append(re.escape(pattern) + r"\Z")
    matches_nothing = "(?!)"
    return re.compile("|".join(expressions) or matches_nothing, re.IGNORECASE)


def clean_path(path: str) -> str:
    """Relative, with forward slashes, in one Unicode form, and never leading upwards."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def disk_files(folder: Path) -> Iterator[Listed]:
    """Every file below a folder, with its relative path. Hidden folders are not entered."""
    return _files_below(os.path.abspath(folder), prefix="", real_parents=frozenset())


def _files_below(folder: str, *, prefix: str, real_parents: frozenset[str]) -> Iterator[Listed]:
    real_folder = os.path.realpath(folder)
    if real_folder in real_parents:
        return  # a link that leads in a circle
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise UserError(f"Cannot list {folder}: {error.strerror}.") from error
    for entry in entries:
        name = entry.name
        relative = prefix + (name if name.isascii() else clean_path(readable_name(name)))
        if entry.is_symlink() and not os.path.exists(entry.path):
            yield relative, BadInput("unreadable", "a broken link; restore what it leads to")
        elif entry.is_file():
            yield relative, on_disk(entry.path, entry.stat())
        elif not entry.is_dir():
            yield relative, BadInput("unreadable", "not a regular file")
        elif name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
            yield relative, BadInput("system-file", "a hidden folder")
        else:
            yield from _files_below(
                entry.path, prefix=f"{relative}/", real_parents=real_parents | {real_folder}
            )


class Walk:
    """The files of one source, with each archive replaced by its content."""

    def __init__(self, source: Source, spool: Spool) -> None:
        self.files: dict[str, FileRef] = {}
        self.problems: dict[str, BadInput] = {}
        self.advice: list[str] = []
        self._source = source
        self._spool = spool
        in_any_folder = [f"*/{pattern}" for pattern in source.skip]
        self._skip = globs((*source.skip, *in_any_folder))

    def add(self, listing: list[Listed], depth: int = 0) -> None:
        """`depth` is the number of archives that these files are inside."""
        archives = []
        for path, ref in listing:
            if is_junk(path):
                self._leave_out(
                    path, BadInput("system-file", "left by an operating system or tool")
                )
            elif isinstance(ref, BadInput):
                self._leave_out(path, ref)
            elif self._source.skip and self._skip.match(path):
                self._leave_out(path, BadInput("not-used", "no part of the data"))
            elif ARCHIVE_SUFFIX.search(path):
                archives.append((path, ref))
            else:
                while path in self.files:  # names that differ only in Unicode form
                    path = with_tilde(path)
                self.files[path] = ref
        # Archives come last, so that what has been unpacked beside them is known.
        for path, ref in archives:
            try:
                self._add_archive(path, ref, depth)
            except BadInput as problem:
                self._leave_out(path, problem)

    def _leave_out(self, path: str, problem: BadInput) -> None:
        while path in self.problems:  # two archives may hold the same path
            path = with_tilde(path)
        self.problems[path] = problem

    def _add_archive(self, path: str, archive: FileRef, depth: int) -> None:
        if depth >= MAX_ARCHIVE_DEPTH:
            raise BadInput(
                "too-large", f"archives nested over {MAX_ARCHIVE_DEPTH} deep; unpack some"
            )
        stated = members(
            archive,
            self._spool,
            name=f"{self._source.name}/{path}",
            encoding=self._source.name_encoding,
        )
        if stated.odd_name:
            self.advice.append(
                f"{path}: the names inside are not in {self._source.name_encoding}, so one was"
                f" read as {stated.odd_name}. If that is wrong, state their encoding in source.toml:"
                ' name_encoding = "gbk" (Chinese), "cp932" (Japanese) or "cp437" (Western).'
            )
        self._advise_of_omissions(path, stated.files)
        content = [(clean_path(name), member) for name, member in stated.files]
        content.sort(key=lambda named: named[0])
        self.add(self._placed(content, archive_path=path), depth + 1)

    def _advise_of_omissions(self, archive_path: str, content: list[Listed]) -> None:
        manifest = dict(content).get(bundles.MANIFEST)
        omission = bundles.omission_in(manifest.read()) if isinstance(manifest, FileRef) else None
        if omission:
            self.advice.append(f"{archive_path}: {omission}.")

    def _placed(self, content: list[Listed], archive_path: str) -> list[Listed]:
        """The members of an archive, at the paths that unpacking it would give them."""
        beside = archive_path[: archive_path.rfind("/") + 1]
        namesake_folder = ARCHIVE_SUFFIX.sub("/", archive_path)
        # What the user has unpacked already is not an input twice.
        new_content = [
            (name, member)
            for name, member in content
            if not self._holds(beside + name, member)
            and not self._holds(namesake_folder + name, member)
        ]
        # As desktops do: loose images get a folder of the archive's name, which may be a class.
        has_loose_images = any("/" not in name and is_image(name) for name, _ in content)
        collides = any(
            beside + name in self.files and isinstance(member, FileRef)
            for name, member in new_content
        )
        prefix = namesake_folder if has_loose_images or collides else beside
        return [(prefix + name, member) for name, member in new_content]

    def _holds(self, path: str, member: FileRef | BadInput) -> bool:
        if isinstance(member, BadInput):
            return False
        return path in self.files and same_content(self.files[path], member)
