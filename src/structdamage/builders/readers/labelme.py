"""LabelMe JSON, one file for each image. Classes may overlap."""

import base64
import binascii

import msgspec
import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Inventory, stem_of
from structdamage.builders.readers.coco import parse_json
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.builders.vocabulary import plain
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS, open_image


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: str | None = None


class _Document(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_width: int | None = None
    image_height: int | None = None


class LabelmeFile(Note, frozen=True):
    file: FileRef
    segments: bool  # the set has outlines, so a file without shapes is an empty mask

    def load(self) -> Annotation:
        document = parse_json(self.file.text(), _Document)
        width, height = document.image_width, document.image_height
        size = (width, height) if width and height else None
        tags = [flag for flag, is_set in (document.flags or {}).items() if is_set]
        if tags and not document.shapes:
            return Annotation(tags=tags)
        shapes = [_shape(entry, size) for entry in document.shapes]
        is_mask = _has_outlines(document) if shapes else self.segments
        return Annotation(tags, shapes, "pillow" if is_mask else None, size_wh=size)


def _has_outlines(document: _Document) -> bool:
    return any(
        plain(shape.shape_type or "") not in ("rectangle", "point") for shape in document.shapes
    )


def _shape(entry: _Shape, size: tuple[int, int] | None) -> Shape:
    flat = coordinates(value for point in entry.points for value in point)
    points, label, kind = (
        np.reshape(flat, (-1, 2)),
        entry.label.strip(),
        plain(entry.shape_type or ""),
    )
    if not flat or kind in ("point", "points"):
        return Shape(label, (0, 0, 0, 0))  # no extent: it is dropped, with a record
    if kind == "rectangle":
        (left, top), (right, bottom) = points.min(0).tolist(), points.max(0).tolist()
        return Shape(label, (left, top, right, bottom))
    if kind == "circle":
        angles = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        rim = np.linalg.norm(points[-1] - points[0]) * np.c_[np.cos(angles), np.sin(angles)]
        return Shape(label, polygons=[(points[0] + rim).ravel().tolist()])
    if kind == "mask" and entry.mask and size and min(size) > 0:
        return Shape(label, rle=_bitmap(entry.mask, points.min(0), size))
    if kind in ("line", "linestrip") or len(points) < 3:
        return Shape(label, line=flat)
    if kind in ("", "polygon", "rotation", "orientedrectangle"):
        return Shape(label, polygons=[flat])
    raise BadInput("bad-annotation", f"shape_type {kind!r} cannot be read; draw it as a polygon")


def _bitmap(encoded: str, corner: np.ndarray, size: tuple[int, int]) -> dict[str, object]:
    from PIL import Image
    from pycocotools import mask as coco_mask

    if size[0] * size[1] > MAX_PIXELS:
        raise BadInput("size-mismatch", "its imageWidth and imageHeight are not the image's")
    try:
        patch, _ = open_image(base64.b64decode(encoded))
    except (binascii.Error, ValueError) as error:
        raise BadInput("bad-annotation", "a mask shape is not base64; export it again") from error
    canvas = Image.new("L", size)
    canvas.paste(patch.convert("L"), (int(corner[0]), int(corner[1])))
    return coco_mask.encode(np.asfortranarray(np.asarray(canvas) > 0, np.uint8))


def _peek(file: FileRef) -> _Document | None:
    try:
        return parse_json(file.text(), _Document)
    except BadInput:
        return None


def label_files(inventory: Inventory) -> dict[str, FileRef]:
    files = inventory.find(".json")
    named = {p: ref for p, ref in files.items() if inventory.images_called(stem_of(p), p)}
    return named | {p: ref for p, ref in files.items() if p not in named and _peek(ref)}


def read(inventory: Inventory) -> None:
    files = label_files(inventory)
    first = filter(None, map(_peek, list(files.values())[:20]))
    segments = any(map(_has_outlines, first))
    inventory.pair(files, lambda path, ref: LabelmeFile(path, ref, segments), _stated_name)


def _stated_name(file: FileRef) -> str:
    return (document.image_path or "") if (document := _peek(file)) else ""
