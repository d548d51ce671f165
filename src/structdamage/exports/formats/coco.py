"""COCO: one JSON file for each split, with boxes, and with masks as run lengths."""

import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from structdamage.cards.attribution import license_links
from structdamage.exports import outlines
from structdamage.exports.formats.base import Exported, Format, StoredRow
from structdamage.imaging.encode import decode_png
from structdamage.taxonomy import CLASSES

JsonObject = dict[str, Any]


class Coco(Format):
    task_choices = (("detection", "segmentation"),)

    def write(self, row: StoredRow, split: str, stem: str) -> Exported:
        exported = self.write_picture(row, split, f"images/{split}/{stem}")
        exported.annotations = _box_annotations(row["objects"])
        if row["mask"] and "segmentation" in self.tasks:
            for class_id, region in outlines.regions(decode_png(row["mask"]["bytes"])):
                _add_region(exported.annotations, class_id, region)
        return exported

    def finish(self, exported: list[Exported]) -> None:
        licences = sorted({image.license for image in exported})
        license_ids = {name: number for number, name in enumerate(licences, start=1)}
        by_split = defaultdict(list)
        for image in exported:
            by_split[image.split].append(image)
        for split, images in by_split.items():
            document = self._document(images, license_ids)
            # ASCII, since pycocotools opens the file in the locale's encoding.
            self.write_file(f"annotations/{split}.json", json.dumps(document).encode())

    def _document(self, exported: list[Exported], license_ids: dict[str, int]) -> JsonObject:
        images = []
        annotations: list[JsonObject] = []
        # Small ids: many readers keep them in 32 bits. `source_id` is the stable one.
        for image_id, image in enumerate(exported, start=1):
            images.append(
                {
                    "id": image_id,
                    "file_name": Path(image.file).name,
                    "width": image.width,
                    "height": image.height,
                    "license": license_ids[image.license],
                    "attribution": image.attribution,
                    "source_id": image.id,
                }
            )
            for annotation in image.annotations:
                annotation_id = len(annotations) + 1
                annotations.append(
                    {"id": annotation_id, "image_id": image_id, "iscrowd": 0, **annotation}
                )
        return {
            "info": {"description": "Exported by structdamage. See ATTRIBUTION.md."},
            "licenses": [
                {"id": number, "name": name, "url": " ".join(license_links(name))}
                for name, number in license_ids.items()
            ],
            "categories": [_category(class_id) for class_id in self.class_ids],
            "images": images,
            "annotations": annotations,
        }


def _category(class_id: int) -> JsonObject:
    entry = CLASSES[class_id]
    return {"id": class_id, "name": entry.name, "supercategory": entry.parent or entry.name}


def _box_annotations(objects: dict[str, list[Any]]) -> list[JsonObject]:
    return [
        {
            "category_id": class_id,
            "bbox": [round(value, 3) for value in xywh],
            "area": area,
            "segmentation": [],
        }
        for class_id, xywh, area in zip(objects["category"], objects["bbox"], objects["area"])
    ]


def _add_region(annotations: list[JsonObject], class_id: int, region: np.ndarray) -> None:
    """Share a class's pixels out among its boxes. A class without any gets one box around them."""
    of_class = [annotation for annotation in annotations if annotation["category_id"] == class_id]
    if not of_class:
        of_class = [{"category_id": class_id, "bbox": cv2.boundingRect(region)}]
        annotations.extend(of_class)
    boxes_xywh = [annotation["bbox"] for annotation in of_class]
    for annotation, share in zip(of_class, outlines.share_out(region, boxes_xywh)):
        annotation["segmentation"] = outlines.run_lengths(share)
        annotation["area"] = cv2.countNonZero(share)
