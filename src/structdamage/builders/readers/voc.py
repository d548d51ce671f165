"""Pascal VOC boxes, and CODEBRIM's form of them, where flags give a box several classes."""

from xml.etree.ElementTree import Element

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.documents import parse_xml
from structdamage.builders.readers.numbers import coordinates, corners_xyxy
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.errors import BadInput

_DEFAULT_ORIGIN = 1  # Pascal VOC numbers pixels from 1
_SIDES = ("xmin", "ymin", "xmax", "ymax")


class VocFile(Note, frozen=True):
    file: FileRef
    origin: int

    def load(self) -> Annotation:
        return parse(self.file.read(), self.origin)


def claims(inventory: Inventory) -> Files:
    """All XML, so that a broken file is reported on its image."""
    return inventory.find(".xml")


def read(inventory: Inventory, files: Files) -> None:
    stated_origin = inventory.source.box_origin
    origin = _DEFAULT_ORIGIN if stated_origin is None else stated_origin

    def make_note(path: str, ref: FileRef) -> VocFile:
        return VocFile(path, file=ref, origin=origin)

    inventory.pair(files, make_note, stated_name=_stated_name)


READER = Reader(name="voc", claims=claims, read=read, is_detected=True)


def parse(data: bytes, origin: int) -> Annotation:
    root = parse_xml(data)
    if root.tag.lower() != "annotation":
        raise BadInput("bad-annotation", f"its root is <{root.tag}>, not Pascal VOC's <annotation>")
    shapes = []
    for entry in root.findall("object"):
        box_xyxy = corners_xyxy(_sides(entry), origin)
        for label in _labels(entry):
            shapes.append(Shape(label, box=box_xyxy))
    return Annotation(shapes=shapes, size_wh=_size_wh(root))


def flagged_labels(defect: Element) -> list[str]:
    """The classes whose flag is 1 in one of CODEBRIM's <Defect> elements."""
    labels = [flag.tag for flag in defect if (flag.text or "").strip() == "1"]
    return labels or ["defect"]


def _sides(entry: Element) -> list[str | None]:
    box = entry.find("bndbox")
    if box is None:
        raise BadInput("bad-annotation", "an <object> has no <bndbox>; add it")
    sides = [box.findtext(side) for side in _SIDES]
    if None in sides:
        missing = _SIDES[sides.index(None)]
        raise BadInput("bad-annotation", f"a <bndbox> has no <{missing}>; add it")
    return sides


def _labels(entry: Element) -> list[str]:
    defect = entry.find("Defect")
    if defect is not None:
        return flagged_labels(defect)
    name = entry.findtext("name", "").strip()
    if not name:
        raise BadInput("bad-annotation", "an <object> has no <name>; add it")
    return [name]


def _size_wh(root: Element) -> tuple[int, int] | None:
    """None where it is missing or 0, which some tools write."""
    stated_width = root.findtext("size/width", "").strip() or "0"
    stated_height = root.findtext("size/height", "").strip() or "0"
    width, height = map(round, coordinates([stated_width, stated_height]))
    return (width, height) if width and height else None


def _stated_name(file: FileRef) -> str:
    try:
        return parse_xml(file.read()).findtext("filename", "")
    except BadInput:
        return ""
