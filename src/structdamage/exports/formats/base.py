"""What every format does: write the files of one row, then the index files of the whole export."""

from pathlib import Path
from typing import Any, ClassVar

import msgspec

from structdamage.exports.outlines import Overlap

StoredRow = dict[str, Any]  # the `COLUMNS_READ` of one row of a shard
COLUMNS_READ = (
    "id",
    "license",
    "attribution",
    "commercial_use",
    "redistributable",
    "image_id",
    "source",
    "image",
    "width",
    "height",
    "label",
    "damaged",
    "objects",
    "mask",
)


class Exported(msgspec.Struct, kw_only=True):
    """What is remembered of a row once its files are written."""

    file: str  # the picture, relative to the export's folder
    split: str
    id: str
    width: int
    height: int
    license: str
    attribution: str
    commercial_use: bool
    redistributable: bool
    annotations: list[dict[str, Any]] = []  # for an index file
    overlap: Overlap | None = None  # of its mask with the polygons that stand for it


class Format(msgspec.Struct, kw_only=True):
    """The writer of one export. Each worker gets a copy, so `write` must keep no state in it."""

    # The sets of tasks that one export can hold, in order of preference
    task_choices: ClassVar[tuple[tuple[str, ...], ...]]

    folder: Path
    tasks: tuple[str, ...]  # the kinds of annotation that this export holds
    class_ids: list[int]

    def write(self, row: StoredRow, split: str, stem: str) -> Exported:
        """Write the files of one row, whose names start with `stem`."""
        raise NotImplementedError

    def finish(self, exported: list[Exported]) -> None:
        """Write the index files, if the format has any."""

    def write_file(self, name: str, data: bytes) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)

    def write_picture(self, row: StoredRow, split: str, name: str) -> Exported:
        """Copy the row's picture to `name`, to which its own extension is added."""
        file = name + Path(row["image"]["path"]).suffix
        self.write_file(file, row["image"]["bytes"])
        return Exported(
            file=file,
            split=split,
            id=row["id"],
            width=row["width"],
            height=row["height"],
            license=row["license"],
            attribution=row["attribution"],
            commercial_use=row["commercial_use"],
            redistributable=row["redistributable"],
        )
