"""The images in the files and folders that a user names on the command line."""

import os
from collections.abc import Iterable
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


def find_photos(paths: Location | Iterable[Location]) -> FoundPhotos:
    """Each file once, however many of the paths hold it."""
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    given_paths = [str(path) for path in paths]
    by_real_path: dict[bytes, Photo] = {}
    unreadable: dict[str, str] = {}
    for given_path in given_paths:
        found = _photos_at(given_path)
        for photo in found.photos:
            by_real_path.setdefault(photo.file.container, photo)
        unreadable |= found.unreadable
    if not by_real_path:
        raise UserError(f"There are no images in {', '.join(given_paths)}.")
    return FoundPhotos(photos=list(by_real_path.values()), unreadable=unreadable)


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
