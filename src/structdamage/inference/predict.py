"""What a task is given to predict on, and what it gives back."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path, PurePosixPath

import msgspec

from structdamage.ahead import ahead, in_batches
from structdamage.builders.files.photos import Photo
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.inference.answers import NamedPicture
from structdamage.inference.tables import Table, write_table
from structdamage.models.hardware import helper_threads
from structdamage.models.squash import decode_to_squash
from structdamage.progress import track

_BATCH_BYTES = 1 << 19


@dataclass(frozen=True, kw_only=True)
class PredictionRequest:
    photos: list[Photo]
    unreadable: dict[str, str]  # why, by path; `pictures` adds to it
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

    def pictures(self, squashed_to_px: int | None = None) -> Iterator[NamedPicture]:
        """The photos that can be read, named by their paths; reduced if they are to be squashed."""

        def decode(photo: Photo) -> NamedPicture | BadInput:
            try:
                data = photo.file.read()
                if squashed_to_px:
                    return NamedPicture(photo.path, *decode_to_squash(data, squashed_to_px))
                return NamedPicture(photo.path, decode_rgb(data))
            except BadInput as problem:
                return problem

        # Small files go to a thread together, or handing them over would take longer than decoding.
        largest_bytes = max(photo.file.size_bytes for photo in self.photos)
        batches = in_batches(self.photos, size=1 + _BATCH_BYTES // (largest_bytes + 1))
        decoded = ahead(lambda batch: list(map(decode, batch)), batches, threads=helper_threads())
        results = zip(self.photos, chain.from_iterable(decoded))
        for photo, result in track(results, "Predicting", len(self.photos)):
            if isinstance(result, BadInput):
                self.unreadable[photo.path] = str(result)
            else:
                yield result

    def file_for(self, picture: NamedPicture, *, within: str = "", suffix: str) -> Path:
        """Where an output goes that is named after its photo. Its folder is made."""
        path = (
            self.folder / within / PurePosixPath(self._relative[picture.name]).with_suffix(suffix)
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    @cached_property
    def _relative(self) -> dict[str, str]:
        return {photo.path: photo.relative for photo in self.photos}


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
