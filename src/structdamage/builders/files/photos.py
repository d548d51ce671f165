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


def find_photos(paths: Location | Iterable[Location]) -> tuple[list[Photo], dict[str, str]]:
    """Each file once, however many of the paths hold it; and what could not be listed, with why."""
    photos: dict[bytes, Photo] = {}
    problems = {}
    names = [str(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    for given in names:
        real = Path(given).resolve()
        if real.is_file():
            photos.setdefault(os.fsencode(real), Photo(given, Path(given).name, on_disk(real)))
        elif not real.is_dir():
            raise UserError(f"{given} does not exist.")
        else:
            prefix, skipped = os.path.join(given, ""), len(os.fsencode(os.path.join(real, "")))
            for relative, ref in disk_files(real):
                if not is_image(relative) or is_junk(relative):
                    continue
                if isinstance(ref, BadInput):
                    problems[prefix + relative] = str(ref)
                else:
                    path = prefix + os.fsdecode(ref.container[skipped:])
                    photos.setdefault(ref.container, Photo(path, relative, ref))
    if not photos:
        raise UserError(f"There are no images in {', '.join(names)}.")
    return list(photos.values()), problems
