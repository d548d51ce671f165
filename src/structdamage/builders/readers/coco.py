"""COCO JSON: boxes, polygons and run-length masks."""

import re
from collections import Counter, defaultdict
from itertools import chain
from typing import Any

import msgspec

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory, stem_of
from structdamage.builders.readers.documents import parse_json
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Annotation, Broken, Note, Shape
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS

# An annotation with a box or a mask of its own, which a caption or a panoptic entry is not
_GEOMETRY = re.compile(rb'(?s)^(?!.*"segments_info").*"(?:bbox|segmentation)"')
_COMPRESSED_COUNTS = re.compile(r"(?:[P-o]{0,6}[0-O])+")


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None

    @property
    def size_wh(self) -> tuple[int, int] | None:
        if self.width and self.height:
            return round(self.width), round(self.height)
        return None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _RunLengths(msgspec.Struct):
    size: tuple[int, int]  # height, width
    counts: str | list[int]


class _Object(msgspec.Struct):
    category_id: int | str
    bbox: list[float] | None = None
    segmentation: list[list[float]] | _RunLengths | None = None


class _Owner(msgspec.Struct):
    """The one field of an object that is needed before its image is scanned."""

    image_id: int | str


class _Document(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[msgspec.Raw] | None = None  # each on its own, so a bad one costs one image


class CocoImage(Note, frozen=True):
    objects: list[bytes]  # each as JSON
    categories: dict[str, str]  # names, by id
    size_wh: tuple[int, int] | None
    file_has_masks: bool  # then an image without objects has an empty one

    def load(self) -> Annotation:
        shapes = [parse_object(entry, self.categories) for entry in self.objects]
        if not self.file_has_masks:
            return Annotation(shapes=list(map(_box_alone, shapes)), size_wh=self.size_wh)
        is_mask = all(shape.polygons or shape.line or shape.rle for shape in shapes)
        return Annotation(shapes=shapes, size_wh=self.size_wh, raster="coco" if is_mask else None)


def claims(inventory: Inventory) -> Files:
    """JSON that lists images, rather than being named after one."""
    return {
        path: ref
        for path, ref in inventory.find(".json").items()
        if not inventory.is_named_after_image(path) and _may_be_coco(ref)
    }


def read(inventory: Inventory, files: Files) -> None:
    for path in files:
        ref = inventory.take(path)
        try:
            _read_document(inventory, path, parse_json(ref.text(), _Document))
        except BadInput as problem:
            inventory.skipped[path] = problem


READER = Reader(name="coco", claims=claims, read=read, is_detected=True)


def _may_be_coco(file: FileRef) -> bool:
    """An empty or unreadable file counts, so that its fault is reported."""
    try:
        text = file.text()
    except BadInput:
        return True
    return '"images"' in text or not text.strip()


def _read_document(inventory: Inventory, path: str, document: _Document) -> None:
    categories = {str(category.id): category.name.strip() for category in document.categories}
    objects = _objects_by_image_id(document)
    has_masks = any(map(_is_outline, chain.from_iterable(objects.values())))
    id_counts = Counter(str(image.id) for image in document.images)
    for image in document.images:
        image_id = str(image.id)
        note: Note = CocoImage(
            path,
            objects=objects.pop(image_id, []),
            categories=categories,
            size_wh=image.size_wh,
            file_has_masks=has_masks,
        )
        if id_counts[image_id] > 1:
            detail = f"several images have the id {image_id}; renumber"
            note = Broken(path, code="bad-annotation", detail=detail)
        inventory.attach(note, image.file_name, near=path, other_name=stem_of(image.file_name))
    for orphan_id in objects:
        problem = BadInput("orphan-annotation", "no image has this id")
        inventory.skipped[f"{path}#image_id={orphan_id}"] = problem
    inventory.saw_labels(categories.values())


def _objects_by_image_id(document: _Document) -> dict[str, list[bytes]]:
    entries = [bytes(entry) for entry in document.annotations or ()]
    # Captions, or a test set whose labels are withheld: no evidence of sound surfaces
    if not any(map(_GEOMETRY.search, entries)):
        raise BadInput("no-annotations", "it lists images, but no boxes or masks")
    objects = defaultdict(list)
    for entry in entries:
        image_id = parse_json(entry, _Owner).image_id
        objects[str(image_id)].append(entry)
    return objects


def _is_outline(entry: bytes) -> bool:
    """Whether an object has more of a mask than its own rectangle repeated."""
    try:
        segmentation = parse_json(entry, _Object).segmentation
    except BadInput:
        return False
    if isinstance(segmentation, _RunLengths):
        return True
    if not segmentation:
        return False
    if len(segmentation) > 1:
        return True
    ring = segmentation[0]
    distinct_x = set(ring[::2])
    distinct_y = set(ring[1::2])
    is_rectangle = len(ring) >= 8 and len(distinct_x) <= 2 and len(distinct_y) <= 2
    return bool(ring) and not is_rectangle


def _box_alone(shape: Shape) -> Shape:
    return Shape(shape.label, box=shape.box) if shape.box else shape


def parse_object(entry: bytes, categories: dict[str, str]) -> Shape:
    """One element of `annotations`. A category that is not listed is called by its id."""
    stated = parse_json(entry, _Object)
    category_id = str(stated.category_id)
    shape = Shape(categories.get(category_id, category_id))
    if stated.bbox and len(stated.bbox) == 4:
        x, y, width, height = coordinates(stated.bbox)
        shape.box = (x, y, x + width, y + height)
    if isinstance(stated.segmentation, _RunLengths):
        shape.rle = _compressed(stated.segmentation)
    elif stated.segmentation:
        for ring in stated.segmentation:
            _add_ring(shape, ring)
    if not (shape.box or shape.polygons or shape.line or shape.rle):
        raise BadInput("bad-annotation", "an object has neither a bbox nor a segmentation; add one")
    return shape


def _add_ring(shape: Shape, ring_xy: list[float]) -> None:
    if len(ring_xy) % 2:
        raise BadInput("bad-annotation", "a polygon has an x without its y; mend it")
    point_count = len(ring_xy) // 2
    if point_count > 2:
        shape.polygons.append(coordinates(ring_xy))
    elif point_count:
        shape.line = coordinates(ring_xy)


def _compressed(runs: _RunLengths) -> dict[str, Any]:
    from pycocotools import mask as coco_mask

    height, width = runs.size
    if isinstance(runs.counts, str):
        has_valid_counts = _COMPRESSED_COUNTS.fullmatch(runs.counts) is not None
    else:
        has_valid_counts = sum(runs.counts) == height * width and min(runs.counts, default=-1) >= 0
    has_valid_size = min(height, width) >= 1 and height * width <= MAX_PIXELS
    if not (has_valid_counts and has_valid_size):
        raise BadInput("bad-annotation", "a run-length mask does not fit its size; export it again")
    rle = {"size": [height, width], "counts": runs.counts}
    if isinstance(runs.counts, str):
        return rle
    return coco_mask.frPyObjects(rle, height, width)
