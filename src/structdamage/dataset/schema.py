"""The one schema, in the three forms that must agree: Arrow, `datasets` JSON and card YAML.

It is spelled out here because importing `datasets` takes longer than a small build.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from structdamage.taxonomy import NAMES, SURFACES

if TYPE_CHECKING:
    import pyarrow as pa


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]


# A type is "image", an Arrow type's name, Classes, a list of one type, or a dict of types.
DAMAGE = Classes(NAMES)
COLUMNS: dict[str, Any] = {
    "id": "string",
    "image_id": "int64",
    "image": "image",
    "width": "int32",
    "height": "int32",
    "label": Classes(SURFACES),
    "damaged": "bool",
    "damage_types": [DAMAGE],
    "annotated_for": [DAMAGE],
    "has_boxes": "bool",
    "objects": {
        "id": ["int64"],
        "bbox": [["float32"]],
        "area": ["float32"],
        "category": [DAMAGE],
        "source_label": ["string"],
        "polygons": [[["float32"]]],
    },
    "has_mask": "bool",
    "mask": "image",
    "mask_classes": [DAMAGE],
    "mask_style": "string",
    "source": "string",
    "source_path": "string",
    "source_split": "string",
    "source_labels": ["string"],
    "source_sha256": "string",
    "license": "string",
    "attribution": "string",
    "commercial_use": "bool",
    "redistributable": "bool",
    "phash": "string",
    "group": "string",
    "duplicates": ["string"],
    "balanced": "bool",
    "quality_flags": ["string"],
    "repairs": ["string"],
    "sequence": "string",
    "frame": "int64",
    "time_s": "float64",
    "family": "string",
    "mm_per_px": "float64",
    "attributes": "string",
}
IMAGE_COLUMNS = ("image", "mask")
SIGNATURE_SIDE = 32  # a stored signature is a square of signed bytes
MANIFEST_COLUMNS: dict[str, Any] = {
    "id": "string",
    "source": "string",
    "source_path": "string",
    "status": "string",
    "reason": "string",
    "duplicate_of": "string",
    "conflicts": ["string"],
    "split": "string",
    "source_split": "string",
    "source_sha256": "string",
    "group": "string",
    "repairs": ["string"],
    "shard": "string",
}


def arrow_schema(columns: dict[str, Any]) -> "pa.Schema":
    import pyarrow as pa

    def arrow(kind: Any) -> pa.DataType:
        if isinstance(kind, dict):
            return pa.struct({name: arrow(part) for name, part in kind.items()})
        if isinstance(kind, list):
            return pa.list_(arrow(kind[0]))
        if kind == "image":
            return arrow({"bytes": "binary", "path": "string"})
        return pa.int64() if isinstance(kind, Classes) else pa.type_for_alias(kind)

    features = json.dumps({"info": {"features": _json(columns)}})
    return pa.schema(list(arrow(columns)), metadata={"huggingface": features})


def _json(kind: Any) -> Any:
    if isinstance(kind, dict):
        return {name: _json(part) for name, part in kind.items()}
    if isinstance(kind, list):
        return {"feature": _json(kind[0]), "_type": "List"}
    if isinstance(kind, Classes):
        return {"names": kind.names, "_type": "ClassLabel"}
    return {"_type": "Image"} if kind == "image" else {"dtype": kind, "_type": "Value"}


def yaml_features(names: Iterable[str], as_rgb: bool) -> list[dict[str, Any]]:
    features = [{"name": name, **_yaml(COLUMNS[name])} for name in names]
    for feature in features:
        if as_rgb and feature["name"] == "image":
            feature["dtype"] = {"image": {"mode": "RGB"}}
    return features


def _yaml(kind: Any) -> dict[str, Any]:
    if isinstance(kind, dict):
        return {"struct": [{"name": name, **_yaml(part)} for name, part in kind.items()]}
    if isinstance(kind, list):
        inner = _yaml(kind[0])
        return {"list": inner.get("dtype", inner)}
    if isinstance(kind, Classes):
        return {"dtype": {"class_label": {"names": list(kind.names)}}}
    return {"dtype": kind}
