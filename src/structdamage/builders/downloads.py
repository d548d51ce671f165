"""Download sources into the raw folder. One that fails does not stop the rest."""

import os
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from structdamage.builders.declarations import (
    SETTINGS_FILE,
    catalogue_names,
    declared,
    settings_file,
    sources,
)
from structdamage.builders.files.archives import ARCHIVE_SUFFIX
from structdamage.builders.files.entries import with_tilde
from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import Walk, clean_path, disk_files, is_image, is_junk
from structdamage.builders.hosts import listed_files, with_published_checksum
from structdamage.builders.inventory import name_of
from structdamage.builders.read import read_source
from structdamage.builders.transfer import fault_of, fetch
from structdamage.dataset.source import Download, Source
from structdamage.errors import UserError
from structdamage.storage import Location

_FORBIDDEN_ON_WINDOWS = re.compile(r'[<>:"|?*\x00-\x1f]')


class Outcome(msgspec.Struct):
    """What became of one source."""

    source: str
    status: Literal["downloaded", "present", "manual", "failed"]
    message: str = ""  # what the user should do or know, if anything


def download(names: Sequence[str] = (), *, raw: Location = "raw") -> list[Outcome]:
    """Fetch and verify sources. A transfer that was cut short is resumed.

    Args:
        names: Sources of the catalogue, or folders of `raw` whose source.toml lists
            `downloads`. Without any, the whole catalogue is fetched.
        raw: The folder that gets a subfolder for each source.

    Returns:
        An outcome for each source, in order. Its `status` is "downloaded", "present" if nothing
        had to be transferred, "manual" if the user must fetch it, or "failed". For the last two,
        its `message` says what to do. A source that fails does not stop the rest.

    Raises:
        UserError: A name is unknown. Nothing has been transferred then.
    """
    if isinstance(names, str):
        names = [names]
    names = list(names or catalogue_names())
    for name in names:
        if not settings_file(Path(raw) / name):
            sources(name)  # refuses a misspelt name before any transfer
    return [_download_source(Path(raw) / name) for name in names]


def is_withheld(name: str, *, raw: Location = "raw") -> bool:
    """Whether a public push would hold none of this source's rows anyway."""
    return not declared(Path(raw) / name).terms.redistributable


def _download_source(folder: Path) -> Outcome:
    by_hand = f"Put the download, packed or not, in {folder}."
    try:
        source = declared(folder)
        if source.downloads:
            return _Fetcher(source, folder).complete()
        if _files_in(folder):
            return Outcome(folder.name, status="present")
    except (UserError, OSError) as error:
        message = f"{error} Run this again, or use a browser. {by_hand}"
        return Outcome(folder.name, status="failed", message=message)
    message = f"{source.manual_download} {by_hand}".strip()
    return Outcome(folder.name, status="manual", message=message)


def _files_in(folder: Path) -> dict[str, FileRef]:
    """By relative path, without settings and system files."""
    listing = disk_files(folder) if folder.is_dir() else ()
    return {
        path: ref
        for path, ref in listing
        if isinstance(ref, FileRef) and not is_junk(path) and path.lower() != SETTINGS_FILE
    }


class _Fetcher:
    """Fetches what a source's folder lacks. It may hold a browser's copy, under any name."""

    def __init__(self, source: Source, folder: Path) -> None:
        self._source = source
        self._folder = folder
        self._files = _files_in(folder)
        self._others = dict(self._files)  # those that are not known to be one of the downloads
        self._remarks: list[str] = []

    def complete(self) -> Outcome:
        try:
            wanted = self._wanted()
        except UserError:
            if not self._holds_all_images():
                raise
            return self._outcome("present")
        missing = {name: file for name, file in wanted.items() if not self._is_at(name, file)}
        missing = {name: file for name, file in missing.items() if not self._is_renamed(file)}
        if missing and any(map(_may_hold_images, self._others)) and self._holds_all_images():
            missing = self._side_files_lacking(missing)
        for name, file in missing.items():
            fetch(file, self._folder / name)
        return self._outcome("downloaded" if missing else "present")

    def _outcome(self, status: Literal["downloaded", "present"]) -> Outcome:
        return Outcome(self._folder.name, status=status, message=" ".join(self._remarks))

    def _wanted(self) -> dict[str, Download]:
        """By their paths in the folder. An entry without a file name is a record that lists some."""
        wanted: dict[str, Download] = {}
        for entry in self._source.downloads:
            for file in [self._with_checksum(entry)] if entry.file else listed_files(entry.url):
                # A host must not choose a place outside the folder.
                name = _FORBIDDEN_ON_WINDOWS.sub("_", clean_path(file.file))
                while name in wanted:
                    name = with_tilde(name)
                wanted[name] = file
        return wanted

    def _with_checksum(self, file: Download) -> Download:
        try:
            return with_published_checksum(file)
        except UserError as error:
            self._remarks.append(f"{error} So {file.file} is unverified; run this again later.")
            return file

    def _is_at(self, name: str, file: Download) -> bool:
        target = self._folder / name
        if not target.exists():
            return False
        fault = fault_of(file, target)
        if fault:
            raise UserError(
                f"{target} is there already, but {fault}. Move it away to fetch it again."
            )
        self._others.pop(name, None)
        return True

    def _is_renamed(self, file: Download) -> bool:
        if not file.checksum:
            return False
        for path, ref in self._others.items():
            if file.size_bytes is None:
                is_candidate = ARCHIVE_SUFFIX.search(path) is not None
            else:
                is_candidate = ref.size_bytes == file.size_bytes
            if is_candidate and not fault_of(file, Path(os.fsdecode(ref.container))):
                self._remarks.append(f"{path} is {file.file}, by its checksum.")
                del self._others[path]
                return True
        return False

    def _holds_all_images(self) -> bool:
        """As a build would count them. This knows a copy that is unpacked, or packed anew."""
        expected = self._source.images
        if not expected or not any(map(_may_hold_images, self._files)):
            return False
        with self._scratch() as scratch:
            inventory = read_source(self._source, list(self._files.items()), Spool(Path(scratch)))
        if len(inventory.samples) < expected:
            return False
        self._remarks.append(f"The folder holds all {expected:,} images, though not verified.")
        return True

    def _side_files_lacking(self, missing: dict[str, Download]) -> dict[str, Download]:
        """Lists of labels and the like, of which a count of images says nothing."""
        side_files = {name: file for name, file in missing.items() if not _may_hold_images(name)}
        if not side_files:
            return {}
        with self._scratch() as scratch:
            walk = Walk(self._source, Spool(Path(scratch)))
            walk.add(list(self._files.items()))
        held = set(map(name_of, walk.files))
        return {name: file for name, file in side_files.items() if name_of(name) not in held}

    def _scratch(self) -> tempfile.TemporaryDirectory[str]:
        """On the disk that has room for the data, and hidden, so that no build reads it."""
        return tempfile.TemporaryDirectory(prefix=".", dir=self._folder)


def _may_hold_images(path: str) -> bool:
    return is_image(path) or ARCHIVE_SUFFIX.search(path) is not None
