"""What a task is given to predict on, and what it gives back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import msgspec
import numpy as np

from structdamage.builders.files.photos import Photo
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.inference.tables import Table, write_table
from structdamage.progress import track


class DecodedPhoto(NamedTuple):
    photo: Photo
    pixels: np.ndarray  # upright RGB


@dataclass(frozen=True, kw_only=True)
class PredictionRequest:
    photos: list[Photo]
    unreadable: dict[str, str]  # why, by path; `decoded` adds to it
    folder: Path  # for the task's own files
    mm_per_px: float | None
    width_limit_mm: float

    def refuse_namesakes(self, *, would_give: str) -> None:
        """For outputs named after photos. In `would_give`, {} is their name without its ending."""
        taken: dict[str, Photo] = {}
        for photo in self.photos:
            stem = str(PurePosixPath(photo.relative).with_suffix(""))
            first = taken.setdefault(stem.casefold(), photo)  # as some file systems see it
            if first is not photo:
                raise UserError(
                    f"{first.path} and {photo.path} would both give {would_give.format(stem)}."
                    " Rename one, or name the folder that holds both of their folders."
                )

    def decoded(self) -> Iterator[DecodedPhoto]:
        """The photos that can be read, one at a time."""
        for photo in track(self.photos, "Predicting", len(self.photos)):
            try:
                pixels = decode_rgb(photo.file.read())
            except BadInput as problem:
                self.unreadable[photo.path] = str(problem)
            else:
                yield DecodedPhoto(photo, pixels)


@dataclass(kw_only=True)
class Findings:
    photos: Table = field(default_factory=list)  # a line for each, starting with its "file"
    cracks: Table = field(default_factory=list)
    boxes: Table = field(default_factory=list)


class Predictions(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What `predict` returns and, without a format, writes as predictions.json."""

    out: str
    photos: Table
    cracks: Table
    unreadable: dict[str, str]
    boxes: Table = []  # of a detector
    next_step: str = ""  # with a format: how to open the folder in its tool

    def save(self, folder: Path) -> None:
        write_table(folder / "predictions.csv", self.photos)
        (folder / "predictions.json").write_text(json.dumps(msgspec.to_builtins(self)))
