"""Pictures, and their masks as they are stored."""

import json

from structdamage.exports.formats.base import Exported, Format, StoredRow
from structdamage.taxonomy import BACKGROUND, IGNORE, NAMES


class Masks(Format):
    task_choices = (("segmentation",),)

    def write(self, row: StoredRow, split: str, stem: str) -> Exported:
        self.write_file(f"masks/{split}/{stem}.png", row["mask"]["bytes"])
        return self.write_picture(row, split, f"images/{split}/{stem}")

    def finish(self, exported: list[Exported]) -> None:
        name_of_value = {class_id: NAMES[class_id] for class_id in (BACKGROUND, *self.class_ids)}
        name_of_value[IGNORE] = "ignore"
        self.write_file("classes.json", json.dumps(name_of_value, indent=1).encode())
