"""YOLO: a text file of boxes or of polygons for each picture, in fractions of its size."""

import numpy as np
import yaml

from structdamage.exports import outlines
from structdamage.exports.formats.base import Exported, Format, StoredRow
from structdamage.imaging.encode import decode_png
from structdamage.taxonomy import NAMES

_SPLIT_OF_KEY = {"train": "train", "val": "validation", "test": "test"}


class Yolo(Format):
    task_choices = (("detection",), ("segmentation",))

    def write(self, row: StoredRow, split: str, stem: str) -> Exported:
        exported = self.write_picture(row, split, f"images/{split}/{stem}")
        size_wh = np.array([row["width"], row["height"]])
        if "detection" in self.tasks:
            lines = self._box_lines(row, size_wh)
        else:
            lines, exported.overlap = self._polygon_lines(row, size_wh)
        self.write_file(f"labels/{split}/{stem}.txt", "".join(lines).encode())
        return exported

    def finish(self, exported: list[Exported]) -> None:
        splits = {image.split for image in exported}
        settings: dict[str, object] = {
            key: f"images/{split}" for key, split in _SPLIT_OF_KEY.items() if split in splits
        }
        settings["names"] = [NAMES[class_id] for class_id in self.class_ids]
        self.write_file("data.yaml", yaml.safe_dump(settings, sort_keys=False).encode())

    def _box_lines(self, row: StoredRow, size_wh: np.ndarray) -> list[str]:
        objects = row["objects"]
        lines = []
        for class_id, (x, y, width, height) in zip(objects["category"], objects["bbox"]):
            centre_and_size = np.array([[x + width / 2, y + height / 2], [width, height]])
            lines.append(self._line(class_id, centre_and_size / size_wh))
        return lines

    def _polygon_lines(
        self, row: StoredRow, size_wh: np.ndarray
    ) -> tuple[list[str], outlines.Overlap]:
        """The lines, and how well their polygons cover the mask."""
        lines = []
        overlaps = []
        for class_id, region in outlines.regions(decode_png(row["mask"]["bytes"])):
            rings = outlines.polygons(region)
            # A quarter into the pixel, so that readers that round and that truncate agree.
            lines += [self._line(class_id, (ring + 0.25) / size_wh) for ring in rings]
            overlaps.append(outlines.overlap(region, rings))
        return lines, outlines.pooled(overlaps)

    def _line(self, class_id: int, fractions: np.ndarray) -> str:
        numbers = " ".join(f"{value:.6f}" for value in fractions.ravel().tolist())
        return f"{self.class_ids.index(class_id)} {numbers}\n"
