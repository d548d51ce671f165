"""COCO JSON: boxes, polygons and run-length masks."""

import re
from collections import Counter, defaultdict
from typing import Any, TypeVar

import msgspec

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Inventory, stem_of
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.sample import Annotation, Broken, Note, Shape
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS

T = TypeVar("T")
_GEOMETRY = re.compile(rb'(?s)^(?!.*"segments_info").*"(?:bbox|segmentation)"')


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]
    counts: str | list[int]


class _Object(msgspec.Struct):
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _RunLengths | None = None


class _Owner(msgspec.Struct):
    image_id: int | str


class _Document(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[msgspec.Raw] | None = None  # each on its own, so a bad one costs one image


class CocoImage(Note, frozen=True):
    objects: list[bytes]
    categories: dict[str, str]
    size: tuple[int, int] | None
    segments: bool  # the file has masks, so an image without objects has an empty one

    def load(self) -> Annotation:
        shapes = [_shape(parse_json(entry, _Object), self.categories) for entry in self.objects]
        is_mask = self.segments and all(s.polygons or s.line or s.rle for s in shapes)
        if not self.segments:
            shapes = [Shape(shape.label, shape.box) if shape.box else shape for shape in shapes]
        return Annotation(shapes=shapes, size_wh=self.size, raster="coco" if is_mask else None)


def parse_json(text: str | bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=kind, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadInput("bad-annotation", f"{error}; mend it or export it again") from error


def _shape(entry: _Object, categories: dict[str, str]) -> Shape:
    shape = Shape(categories.get(str(entry.category_id), str(entry.category_id)))
    if entry.bbox and len(entry.bbox) == 4:
        x, y, width, height = coordinates(entry.bbox)
        shape.box = x, y, x + width, y + height
    if isinstance(entry.segmentation, _RunLengths):
        shape.rle = _compressed(entry.segmentation)
    for ring in entry.segmentation if isinstance(entry.segmentation, list) else ():
        if len(ring) % 2:
            raise BadInput("bad-annotation", "a polygon has an x without its y; mend it")
        if len(ring) > 4:
            shape.polygons.append(coordinates(ring))
        elif ring:
            shape.line = coordinates(ring)
    if not (shape.box or shape.polygons or shape.line or shape.rle):
        raise BadInput("bad-annotation", "an object has neither a bbox nor a segmentation; add one")
    return shape


def _compressed(runs: _RunLengths) -> dict[str, Any]:
    from pycocotools import mask as coco_mask

    height, width = runs.size
    rle = {"size": [height, width], "counts": runs.counts}
    if isinstance(runs.counts, str):
        is_valid = re.fullmatch(r"(?:[P-o]{0,6}[0-O])+", runs.counts) is not None
    else:
        is_valid = sum(runs.counts) == height * width and min(runs.counts, default=-1) >= 0
    if not is_valid or min(runs.size) < 1 or height * width > MAX_PIXELS:
        raise BadInput("bad-annotation", "a run-length mask does not fit its size; export it again")
    return rle if isinstance(runs.counts, str) else coco_mask.frPyObjects(rle, height, width)


def _is_outline(raw: bytes) -> bool:
    """Whether an object has more of a mask than its own rectangle repeated."""
    try:
        rings = parse_json(raw, _Object).segmentation
    except BadInput:
        return False
    if not isinstance(rings, list):
        return rings is not None
    return len(rings) > 1 or any(
        0 < len(ring) < 8 or len(set(ring[::2])) > 2 or len(set(ring[1::2])) > 2 for ring in rings
    )


def documents(inventory: Inventory) -> dict[str, FileRef]:
    """JSON files that are not named after one image."""
    return {
        p: r
        for p, r in inventory.find(".json").items()
        if not inventory.images_called(stem_of(p), p)
    }


def read(inventory: Inventory) -> None:
    for path, ref in documents(inventory).items():
        try:
            if '"images"' in (text := ref.text()) or not text.strip():
                document = parse_json(text, _Document)
                # Captions, or a test set whose labels are withheld: no evidence of sound surfaces
                if not any(map(_GEOMETRY.search, map(bytes, document.annotations or ()))):
                    raise BadInput("no-annotations", "it lists images, but no boxes or masks")
                _read_document(inventory, path, document)
                inventory.take(path)
        except BadInput as problem:
            inventory.take(path)
            inventory.skipped[path] = problem


def _read_document(inventory: Inventory, path: str, document: _Document) -> None:
    categories = {str(category.id): category.name.strip() for category in document.categories}
    objects = defaultdict(list)
    for raw in map(bytes, document.annotations or ()):
        objects[str(parse_json(raw, _Owner).image_id)].append(raw)
    segments = any(_is_outline(raw) for entries in objects.values() for raw in entries)
    repeats = Counter(str(image.id) for image in document.images)
    for image in document.images:
        size = (round(image.width), round(image.height)) if image.width and image.height else None
        note: Note = CocoImage(path, objects.pop(str(image.id), []), categories, size, segments)
        if repeats[str(image.id)] > 1:
            note = Broken(
                path, "bad-annotation", f"several images have the id {image.id}; renumber"
            )
        inventory.attach(note, image.file_name, path, stem_of(image.file_name))
    for image_id in objects:
        problem = BadInput("orphan-annotation", "no image has this id")
        inventory.skipped[f"{path}#image_id={image_id}"] = problem
    inventory.saw_labels(categories.values())
