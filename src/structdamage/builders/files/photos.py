"""The images in the files and folders that a user names on the command line."""

import os
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from structdamage.builders.files.reference import FileRef, on_disk
from structdamage.builders.files.walk import disk_files, is_image, is_junk
from structdamage.errors import BadInput, UserError
from structdamage.storage import Location


class Photo(NamedTuple):
    path: str  # as the user would write it
    relative: str  # to the folder that was named
    file: FileRef


class FoundPhotos(NamedTuple):
    photos: list[Photo]
    unreadable: dict[str, str]  # why, by path


def find_photos(paths: Location | Iterable[Location], *, keep_links: bool = False) -> FoundPhotos:
    """Each file once, however many paths and links lead to it; by its real name, if that is there.

    With `keep_links`, each of a file's names is a photo: for work that owes each name a result.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    given_paths = [str(path) for path in paths]
    by_identity: dict[Hashable, Photo] = {}
    unreadable: dict[str, str] = {}
    for given_path in given_paths:
        found = _photos_at(given_path)
        for photo in found.photos:
            identity = photo.file.container if keep_links else _identity(photo.file)
            first = by_identity.setdefault(identity, photo)
            if first is not photo and _is_through_link(first) and not _is_through_link(photo):
                by_identity[identity] = photo
        unreadable |= found.unreadable
    if not by_identity:
        raise UserError(f"There are no images in {', '.join(given_paths)}.")
    return FoundPhotos(photos=list(by_identity.values()), unreadable=unreadable)


def _identity(file: FileRef) -> Hashable:
    """The same for all names of one file: links of both kinds, and spellings that a disk ignores."""
    status = os.stat(file.container)
    if not status.st_ino:  # some network drives do not number their files
        return os.path.realpath(file.container)
    return status.st_dev, status.st_ino, status.st_size


def _is_through_link(photo: Photo) -> bool:
    """Below the folder that was named, which may itself be reached through one."""
    real_path = os.path.realpath(photo.file.container)
    return os.path.islink(photo.path) or real_path != photo.file.container


def _photos_at(given_path: str) -> FoundPhotos:
    real_path = Path(given_path).resolve()
    if real_path.is_file():
        photo = Photo(path=given_path, relative=Path(given_path).name, file=on_disk(real_path))
        return FoundPhotos(photos=[photo], unreadable={})
    if real_path.is_dir():
        return _photos_in_folder(given_path, real_path)
    raise UserError(f"{given_path} does not exist.")


def _photos_in_folder(given_path: str, real_path: Path) -> FoundPhotos:
    given_prefix = os.path.join(given_path, "")
    real_prefix = os.fsencode(os.path.join(real_path, ""))
    photos = []
    unreadable = {}
    for relative, ref in disk_files(real_path):
        if not is_image(relative) or is_junk(relative):
            continue
        if isinstance(ref, BadInput):
            unreadable[given_prefix + relative] = str(ref)
        else:
            # `relative` is cleaned up, so only the name on disk is sure to open the file.
            name_on_disk = os.fsdecode(ref.container.removeprefix(real_prefix))
            photos.append(Photo(path=given_prefix + name_on_disk, relative=relative, file=ref))
    return FoundPhotos(photos=photos, unreadable=unreadable)
