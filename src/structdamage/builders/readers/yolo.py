"""YOLO boxes and polygons, in the Darknet, Ultralytics and Roboflow layouts."""

import re
from itertools import islice

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.walk import is_image
from structdamage.builders.inventory import Files, Inventory, folder_of
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.errors import BadInput, UserError

_CLASS_LIST_NAMES = ("classes.txt", "labels.txt", "_darknet.labels", "obj.names", "classes.names")
_CLASS_LIST_ENDINGS = (*_CLASS_LIST_NAMES, ".names", ".yaml", ".yml")
_SLACK = 0.5  # how far outside the picture a fraction may lie before it is taken for pixels
_FILES_SAMPLED = 20  # to tell a set of polygons from a set of boxes
_COMMA_BETWEEN_DIGITS = re.compile(r"(?<=\d),(?=\d)")
_WORD = re.compile(r"[^\s,;]+")

Classes = tuple[str, ...]  # names, by class number


class YoloFile(Note, frozen=True):
    file: FileRef
    classes: Classes
    set_has_polygons: bool  # then an empty file is an empty mask

    def load(self) -> Annotation:
        shapes = parse(self.file.text(), self.classes)
        is_mask = all(shape.polygons for shape in shapes) if shapes else self.set_has_polygons
        return Annotation(shapes=shapes, relative=True, raster="coco" if is_mask else None)


def claims(inventory: Inventory) -> Files:
    """Label files and, unless the source declares its classes, the files that may list them."""
    files = {}
    for path, ref in inventory.find(".txt", *_CLASS_LIST_ENDINGS).items():
        if _is_class_list(inventory, path, ref):
            if not inventory.source.classes:
                files[path] = ref
        elif _is_label_file(inventory, path):
            files[path] = ref
    return files


def read(inventory: Inventory, files: Files) -> None:
    declared_classes = inventory.source.classes
    list_files = {path: ref for path, ref in files.items() if _is_class_list(inventory, path, ref)}
    label_files = {path: ref for path, ref in files.items() if path not in list_files}
    classes_by_folder = _take_class_lists(inventory, list_files)
    has_polygons = _has_polygons(label_files)

    def make_note(path: str, ref: FileRef) -> YoloFile:
        classes = declared_classes or _nearest_classes(path, classes_by_folder)
        return YoloFile(path, file=ref, classes=classes, set_has_polygons=has_polygons)

    inventory.pair(label_files, make_note)
    inventory.saw_labels(name for classes in classes_by_folder.values() for name in classes)


READER = Reader(name="yolo", claims=claims, read=read, is_detected=True)


def parse(text: str, classes: Classes) -> list[Shape]:
    """The shapes of one label file, in fractions of the picture."""
    shapes = []
    for line_number, line in enumerate(text.splitlines(), start=1):
        fields = _fields(line)
        if not fields:
            continue
        try:
            shapes.append(_shape(coordinates(fields), classes))
        except BadInput as problem:
            raise BadInput(problem.code, f"line {line_number}: {problem.detail}") from problem
    return shapes


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0]
    spaced_fields = line.split()
    if len(spaced_fields) < 5:
        return line.replace(",", " ").replace(";", " ").split()
    # A comma between digits is a decimal comma where spaces already part five fields.
    return [_COMMA_BETWEEN_DIGITS.sub(".", field).strip(",;") for field in spaced_fields]


def _shape(numbers: list[float], classes: Classes) -> Shape:
    class_number, *fractions = numbers
    is_class_number = class_number >= 0 and class_number.is_integer()
    if not is_class_number or len(fractions) < 4 or len(fractions) % 2:
        raise BadInput("bad-annotation", "write a class number, then x y width height or a polygon")
    if not all(-_SLACK <= fraction <= 1 + _SLACK for fraction in fractions):
        raise BadInput(
            "bad-annotation", "write coordinates as fractions of the picture, not pixels"
        )
    index = int(class_number)
    label = classes[index] if index < len(classes) else str(index)
    if len(fractions) > 4:
        return Shape(label, polygons=[fractions])
    x, y, width, height = fractions  # of the centre
    return Shape(label, box=(x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def _is_class_list(inventory: Inventory, path: str, ref: FileRef) -> bool:
    """By its name. A text file so named may also hold one image's shapes, or label many images."""
    lower_path = path.lower()
    if not lower_path.endswith(_CLASS_LIST_ENDINGS):
        return False
    if not lower_path.endswith(".txt"):
        return True
    if inventory.is_named_after_image(path) or _readable_shapes(ref):
        return False
    try:
        return not any(map(is_image, _WORD.findall(ref.text())))
    except BadInput:
        return True  # so that the user is told to mend it


def _is_label_file(inventory: Inventory, path: str) -> bool:
    """Text files named after an image, and their neighbours in a `labels` folder."""
    return inventory.is_named_after_image(path) or "labels" in folder_of(path).lower().split("/")


def _readable_shapes(ref: FileRef) -> list[Shape]:
    """None of a broken file, which is reported when its image is scanned."""
    try:
        return parse(ref.text(), classes=())
    except BadInput:
        return []


def _has_polygons(label_files: Files) -> bool:
    filled_files = (ref for ref in label_files.values() if ref.size_bytes)
    shapes_by_file = filter(None, map(_readable_shapes, filled_files))
    sampled = islice(shapes_by_file, _FILES_SAMPLED)
    return any(shape.polygons for shapes in sampled for shape in shapes)


def _nearest_classes(path: str, classes_by_folder: dict[str, Classes]) -> Classes:
    """The nearest list above the file, since two exports may number their classes differently."""
    above = [folder for folder in classes_by_folder if not folder or path.startswith(f"{folder}/")]
    if above:
        return classes_by_folder[max(above, key=len)]
    return next(iter(classes_by_folder.values()), ())


def _take_class_lists(inventory: Inventory, list_files: Files) -> dict[str, Classes]:
    """By the folder that each list is in. A file that names no class is left unread."""
    classes_by_folder = {}
    for path, ref in list_files.items():
        is_yaml = path.lower().endswith((".yaml", ".yml"))
        try:
            text = ref.text()
            names = parse_yaml_names(text) if is_yaml else text.strip().splitlines()
        except BadInput as problem:
            raise UserError(f"{inventory.source.name}/{path}: {problem.detail}.") from problem
        if names:
            inventory.take(path)
            classes_by_folder[folder_of(path)] = tuple(name.strip() for name in names)
    return classes_by_folder


def parse_yaml_names(text: str) -> list[str]:
    """The classes in an Ultralytics data.yaml. A number that it skips is its own name."""
    import yaml

    try:
        # The base loader keeps `no` and `010` as the text that they are.
        settings = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        one_line = " ".join(str(error).split())
        raise BadInput("bad-annotation", f"not valid YAML ({one_line}); mend it") from error
    names = settings.get("names") if isinstance(settings, dict) else None
    if isinstance(names, list):
        return [str(name) for name in names]
    if isinstance(names, dict):
        numbers = [int(key) for key in names if re.fullmatch(r"[0-9]{1,4}", key)]
        count = max(numbers, default=-1) + 1
        return [str(names.get(str(number), number)) for number in range(count)]
    return []
