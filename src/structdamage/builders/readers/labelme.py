"""LabelMe JSON, one file for each image. Classes may overlap."""

import base64
import binascii
from itertools import chain, islice

import msgspec
import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.documents import parse_json
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.builders.vocabulary import plain
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS, open_image

_FILES_SAMPLED = 20  # to tell a set of outlines from a set of boxes
_CIRCLE_POINTS = 64


class _Shape(msgspec.Struct):
    label: str
    points: list[tuple[float, float]]
    shape_type: str | None = None
    mask: str | None = None  # a PNG in base64

    @property
    def kind(self) -> str:
        return plain(self.shape_type or "")


class _Document(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    flags: dict[str, bool] | None = None
    image_path: str | None = None
    image_width: int | None = None
    image_height: int | None = None

    @property
    def size_wh(self) -> tuple[int, int] | None:
        if self.image_width and self.image_height:
            return self.image_width, self.image_height
        return None

    @property
    def has_outlines(self) -> bool:
        return any(shape.kind not in ("rectangle", "point") for shape in self.shapes)


class LabelmeFile(Note, frozen=True):
    file: FileRef
    set_has_outlines: bool  # then a file without shapes is an empty mask

    def load(self) -> Annotation:
        return parse(self.file.text(), set_has_outlines=self.set_has_outlines)


def claims(inventory: Inventory) -> Files:
    """JSON that is named after an image, even if broken; then any other that is LabelMe's."""
    named_after_images = {}
    others = {}
    for path, ref in inventory.find(".json").items():
        if inventory.is_named_after_image(path):
            named_after_images[path] = ref
        elif _document_in(ref):
            others[path] = ref
    return named_after_images | others


def read(inventory: Inventory, files: Files) -> None:
    sampled = map(_document_in, islice(files.values(), _FILES_SAMPLED))
    has_outlines = any(document.has_outlines for document in sampled if document)

    def make_note(path: str, ref: FileRef) -> LabelmeFile:
        return LabelmeFile(path, file=ref, set_has_outlines=has_outlines)

    inventory.pair(files, make_note, stated_name=_stated_name)


READER = Reader(name="labelme", claims=claims, read=read, is_detected=True)


def parse(text: str, *, set_has_outlines: bool) -> Annotation:
    document = parse_json(text, _Document)
    flags = document.flags or {}
    tags = [flag for flag, is_set in flags.items() if is_set]
    if tags and not document.shapes:
        return Annotation(tags=tags)
    size_wh = document.size_wh
    shapes = [_shape(entry, size_wh) for entry in document.shapes]
    is_mask = document.has_outlines if shapes else set_has_outlines
    return Annotation(
        tags=tags, shapes=shapes, raster="pillow" if is_mask else None, size_wh=size_wh
    )


def _shape(entry: _Shape, size_wh: tuple[int, int] | None) -> Shape:
    label = entry.label.strip()
    kind = entry.kind
    flat_xy = coordinates(chain.from_iterable(entry.points))
    points = np.reshape(flat_xy, (-1, 2))
    if not flat_xy or kind in ("point", "points"):
        return Shape(label, box=(0, 0, 0, 0))  # no extent: it is dropped, with a record
    if kind == "rectangle":
        left, top = points.min(axis=0).tolist()
        right, bottom = points.max(axis=0).tolist()
        return Shape(label, box=(left, top, right, bottom))
    if kind == "circle":
        return Shape(label, polygons=[_circle(centre=points[0], on_rim=points[-1])])
    if kind == "mask" and entry.mask and size_wh and min(size_wh) > 0:
        return Shape(label, rle=_run_lengths(entry.mask, points.min(axis=0), size_wh))
    if kind in ("line", "linestrip") or len(points) < 3:
        return Shape(label, line=flat_xy)
    if kind in ("", "polygon", "rotation", "orientedrectangle"):
        return Shape(label, polygons=[flat_xy])
    raise BadInput("bad-annotation", f"shape_type {kind!r} cannot be read; draw it as a polygon")


def _circle(centre: np.ndarray, on_rim: np.ndarray) -> list[float]:
    radius = np.linalg.norm(on_rim - centre)
    angles = np.linspace(0, 2 * np.pi, _CIRCLE_POINTS, endpoint=False)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    return (centre + radius * directions).ravel().tolist()


def _run_lengths(
    patch_base64: str, corner_xy: np.ndarray, size_wh: tuple[int, int]
) -> dict[str, object]:
    """A mask of the whole picture, from the patch that LabelMe stores."""
    from PIL import Image
    from pycocotools import mask as coco_mask

    width, height = size_wh
    if width * height > MAX_PIXELS:
        raise BadInput("size-mismatch", "its imageWidth and imageHeight are not the image's")
    try:
        patch, _ = open_image(base64.b64decode(patch_base64))
    except (binascii.Error, ValueError) as error:
        raise BadInput("bad-annotation", "a mask shape is not base64; export it again") from error
    canvas = Image.new("L", size_wh)
    canvas.paste(patch.convert("L"), (int(corner_xy[0]), int(corner_xy[1])))
    is_marked = np.asarray(canvas) > 0
    return coco_mask.encode(np.asfortranarray(is_marked, np.uint8))


def _document_in(file: FileRef) -> _Document | None:
    try:
        return parse_json(file.text(), _Document)
    except BadInput:
        return None


def _stated_name(file: FileRef) -> str:
    document = _document_in(file)
    if document and document.image_path:
        return document.image_path
    return ""
