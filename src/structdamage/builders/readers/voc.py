"""Pascal VOC boxes, and CODEBRIM's form of them, where flags give a box several classes."""

from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException, ElementTree

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Inventory
from structdamage.builders.readers.numbers import coordinates, corners
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.errors import BadInput


class VocFile(Note, frozen=True):
    file: FileRef
    origin: int

    def load(self) -> Annotation:
        root = parse_xml(self.file)
        if root.tag.lower() != "annotation":
            raise BadInput(
                "bad-annotation", f"its root is <{root.tag}>, not Pascal VOC's <annotation>"
            )
        shapes = []
        for entry in root.findall("object"):
            sides = (entry.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax"))
            box, flags = corners(sides, self.origin), entry.find("Defect")
            names = [entry.findtext("name", "").strip()] if flags is None else set_flags(flags)
            if not all(names):
                raise BadInput("bad-annotation", "an <object> has no <name>; add it")
            shapes += [Shape(name, box) for name in names or ["defect"]]
        sides = (root.findtext(f"size/{side}", "").strip() or "0" for side in ("width", "height"))
        width, height = map(round, coordinates(sides))
        return Annotation(shapes=shapes, size_wh=(width, height) if width and height else None)


def parse_xml(file: FileRef) -> Element:
    try:
        return ElementTree.fromstring(file.read().lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, DefusedXmlException, ValueError, LookupError) as error:
        raise BadInput("bad-annotation", f"not valid XML ({error}); export it again") from error


def set_flags(defect: Element) -> list[str]:
    return [flag.tag for flag in defect if (flag.text or "").strip() == "1"]


def read(inventory: Inventory) -> None:
    origin = 1 if inventory.source.box_origin is None else inventory.source.box_origin
    inventory.pair(
        inventory.find(".xml"), lambda path, ref: VocFile(path, ref, origin), _stated_name
    )


def _stated_name(file: FileRef) -> str:
    try:
        return parse_xml(file).findtext("filename", "")
    except BadInput:
        return ""
