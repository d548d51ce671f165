"""For each format: the files of one row, and the index files of the whole export."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import msgspec
import numpy as np
import yaml

from structdamage.cards.attribution import license_links
from structdamage.exports import outlines
from structdamage.imaging.encode import decode_png
from structdamage.taxonomy import CLASSES, NAMES, SURFACES

Row = dict[str, Any]


class Exported(msgspec.Struct):
    """What is remembered of a row once its files are written."""

    file: str
    split: str
    row: Row
    annotations: list[dict[str, Any]] = []
    overlap: tuple[int, int] | None = None


class Format(msgspec.Struct):
    """`tasks` are the kinds of annotation that it holds."""

    tasks: tuple[str, ...]
    classes: list[int]

    def write(self, row: Row, split: str, stem: str, out: Path) -> Exported:
        raise NotImplementedError

    def finish(self, exported: list[Exported], out: Path) -> None:
        pass

    def _write_image(self, row: Row, split: str, folder: str, stem: str, out: Path) -> Exported:
        image = row.pop("image")
        name = f"{folder}/{stem}{Path(image['path']).suffix}"
        _write(out / name, image["bytes"])
        return Exported(name, split, row)


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


class ImageFolder(Format):
    def write(self, row: Row, split: str, stem: str, out: Path) -> Exported:
        by_damage = "damaged" if row["damaged"] else "undamaged"
        name = SURFACES[row["label"]] if "surface" in self.tasks else by_damage
        return self._write_image(row, split, f"{split}/{name}", stem, out)


class Masks(Format):
    def write(self, row: Row, split: str, stem: str, out: Path) -> Exported:
        _write(out / f"masks/{split}/{stem}.png", row["mask"]["bytes"])
        return self._write_image(row, split, f"images/{split}", stem, out)

    def finish(self, exported: list[Exported], out: Path) -> None:
        values = {0: "background"} | {n: NAMES[n] for n in self.classes} | {255: "ignore"}
        (out / "classes.json").write_text(json.dumps(values, indent=1))


class Yolo(Format):
    def write(self, row: Row, split: str, stem: str, out: Path) -> Exported:
        exported, lines = self._write_image(row, split, f"images/{split}", stem, out), []
        size = np.array([row["width"], row["height"]])
        if "detection" in self.tasks:
            for class_id, (x, y, w, h) in zip(row["objects"]["category"], row["objects"]["bbox"]):
                lines.append((class_id, np.array([[x + w / 2, y + h / 2], [w, h]]) / size))
        else:
            shared = total = 0
            for class_id, region in outlines.regions(decode_png(row["mask"]["bytes"])):
                rings = outlines.polygons(region)
                # A quarter into the pixel, so that readers that round and that truncate agree.
                lines += [(class_id, (ring + 0.25) / size) for ring in rings]
                both, either = outlines.overlap(region, rings)
                shared, total = shared + both, total + either
            exported.overlap = shared, total
        text = "".join(
            f"{self.classes.index(class_id)} {' '.join(f'{v:.6f}' for v in points.ravel().tolist())}\n"
            for class_id, points in lines
        )
        _write(out / f"labels/{split}/{stem}.txt", text.encode())
        return exported

    def finish(self, exported: list[Exported], out: Path) -> None:
        splits = {entry.split for entry in exported}
        keys = {"train": "train", "val": "validation", "test": "test"}
        settings: dict[str, object] = {key: f"images/{s}" for key, s in keys.items() if s in splits}
        settings["names"] = [NAMES[class_id] for class_id in self.classes]
        (out / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))


class Coco(Format):
    def write(self, row: Row, split: str, stem: str, out: Path) -> Exported:
        exported, objects = (
            self._write_image(row, split, f"images/{split}", stem, out),
            row["objects"],
        )
        annotations = exported.annotations = [
            {
                "category_id": class_id,
                "bbox": [round(v, 3) for v in bbox],
                "area": area,
                "segmentation": [],
            }
            for class_id, bbox, area in zip(objects["category"], objects["bbox"], objects["area"])
        ]
        if row["mask"] and "segmentation" in self.tasks:
            for class_id, region in outlines.regions(decode_png(row["mask"]["bytes"])):
                if not (
                    own := [entry for entry in annotations if entry["category_id"] == class_id]
                ):
                    annotations += (
                        own := [{"category_id": class_id, "bbox": cv2.boundingRect(region)}]
                    )
                for entry, part in zip(own, outlines.share_out(region, [e["bbox"] for e in own])):
                    entry |= {
                        "segmentation": outlines.run_lengths(part),
                        "area": cv2.countNonZero(part),
                    }
        return exported

    def finish(self, exported: list[Exported], out: Path) -> None:
        licences = sorted({entry.row["license"] for entry in exported})
        by_split = defaultdict(list)
        for entry in exported:
            by_split[entry.split].append(entry)
        for split, entries in by_split.items():
            # Small ids: many readers keep them in 32 bits. `source_id` is the stable one.
            images = [
                {
                    "id": number,
                    "file_name": Path(entry.file).name,
                    "width": entry.row["width"],
                    "height": entry.row["height"],
                    "license": licences.index(entry.row["license"]) + 1,
                    "attribution": entry.row["attribution"],
                    "source_id": entry.row["id"],
                }
                for number, entry in enumerate(entries, 1)
            ]
            owned = [(n, own) for n, entry in enumerate(entries, 1) for own in entry.annotations]
            document = {
                "info": {"description": "Exported by structdamage. See ATTRIBUTION.md."},
                "licenses": [
                    {"id": number, "name": name, "url": " ".join(license_links(name))}
                    for number, name in enumerate(licences, 1)
                ],
                "categories": [
                    {"id": n, "name": NAMES[n], "supercategory": CLASSES[n].parent or NAMES[n]}
                    for n in self.classes
                ],
                "images": images,
                "annotations": [
                    {"id": number, "image_id": image, "iscrowd": 0, **own}
                    for number, (image, own) in enumerate(owned, 1)
                ],
            }
            # ASCII, since pycocotools opens the file in the locale's encoding.
            _write(out / f"annotations/{split}.json", json.dumps(document).encode())


# With the sets of tasks that one export can hold, in order of preference
FORMATS: dict[str, tuple[type[Format], list[tuple[str, ...]]]] = {
    "imagefolder": (ImageFolder, [("surface",), ("damage",)]),
    "coco": (Coco, [("detection", "segmentation")]),
    "yolo": (Yolo, [("detection",), ("segmentation",)]),
    "masks": (Masks, [("segmentation",)]),
}
