"""A folder of pictures for each split and class."""

from structdamage.exports.formats.base import Exported, Format, StoredRow
from structdamage.taxonomy import SURFACES


class ImageFolder(Format):
    task_choices = (("surface",), ("damage",))

    def write(self, row: StoredRow, split: str, stem: str) -> Exported:
        return self.write_picture(row, split, f"{split}/{self._class_name(row)}/{stem}")

    def _class_name(self, row: StoredRow) -> str:
        if "surface" in self.tasks:
            return SURFACES[row["label"]]
        return "damaged" if row["damaged"] else "undamaged"
