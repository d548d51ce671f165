"""The values that a row stores, but for its picture and mask."""

import hashlib
from typing import Any

import msgspec

from structdamage.dataset.schema import COLUMNS
from structdamage.dataset.source import Source
from structdamage.harmonize.records import Box, Labels, Record, Row
from structdamage.licenses.terms import combine
from structdamage.taxonomy import names_with_parents

IMAGE_ID_BITS = 53  # which survive JSON readers that hold numbers as doubles
_NO_LABELS = Labels()
_NO_OBJECTS: dict[str, list[Any]] = {name: [] for name in COLUMNS["objects"]}


def image_id(row_id: str) -> int:
    return int.from_bytes(hashlib.sha256(row_id.encode()).digest()[:8]) >> (64 - IMAGE_ID_BITS)


class Columns:
    """For rows that carry the terms of these `sources`, the first of which is their own."""

    def __init__(self, sources: list[Source], records: list[Record]) -> None:
        self.terms = combine(source.terms for source in sources)
        self._credit = "; ".join(source.credit for source in sources)
        self._mm_per_px = sources[0].mm_per_px
        self._records = records

    def of(self, row: Row, number: int) -> dict[str, Any]:
        record = row.record
        labels = row.labels or _NO_LABELS
        values = {
            "id": record.id,
            "image_id": number,
            "width": record.width,
            "height": record.height,
            "label": row.surface,
            "damaged": labels.damaged,
            "damage_types": labels.types,
            "damage_names": names_with_parents(labels.types),
            "annotated_for": labels.annotated_for or (),
            "labelled_by": row.labelled_by,
            "has_boxes": labels.boxes is not None,
            "objects": _objects(labels.boxes, record.id) if labels.boxes else _NO_OBJECTS,
            "box_classes": labels.box_classes,
            "has_mask": labels.mask is not None,
            "mask_classes": labels.mask_classes,
            "mask_style": labels.mask_style,
            "source": record.source,
            "source_path": record.path,
            "source_split": record.split,
            "source_labels": (row.labels or record.labels or _NO_LABELS).source_labels,
            "source_sha256": record.source_sha256,
            "license": self.terms.license,
            "attribution": self._credit,
            "commercial_use": self.terms.commercial_use,
            "redistributable": self.terms.redistributable,
            "phash": f"{record.phash:016x}",
            "group": row.group,
            "duplicates": sorted(self._records[index].id for index in row.members[1:]),
            "balanced": row.balanced,
            "quality_flags": record.flags,
            "repairs": row.repairs,
            "mm_per_px": self._mm_per_px,
        }
        # A column that is left out becomes null.
        if record.position:
            values["sequence"] = f"{record.source}/{record.position.sequence}"
            values["frame"] = record.position.frame
            values["time_s"] = record.position.time_s
            values["family"] = record.position.family
        if row.attributes:
            values["attributes"] = msgspec.json.encode(row.attributes, order="sorted").decode()
        return values


def _objects(boxes: list[Box], row_id: str) -> dict[str, list[Any]]:
    return {
        "id": [image_id(f"{row_id}#{index}") for index in range(len(boxes))],
        "bbox": [box.bbox for box in boxes],
        "area": [box.area for box in boxes],
        "category": [box.category for box in boxes],
        "source_label": [box.source_label for box in boxes],
        "polygons": [box.polygons for box in boxes],
        "iscrowd": [box.is_crowd for box in boxes],
        "difficult": [box.is_difficult for box in boxes],
    }
