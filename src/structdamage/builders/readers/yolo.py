"""YOLO boxes and polygons, in the Darknet, Ultralytics and Roboflow layouts."""

import re

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Inventory, folder_of, name_of, stem_of
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.errors import BadInput, UserError

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels", "obj.names", "classes.names")
_SLACK = 0.5  # how far outside the picture a fraction may lie before it is taken for pixels


class YoloFile(Note, frozen=True):
    file: FileRef
    classes: tuple[str, ...]
    segments: bool  # the set has polygons, so an empty file is an empty mask

    def load(self) -> Annotation:
        shapes = parse(self.file.text(), self.classes)
        is_mask = all(shape.polygons for shape in shapes) if shapes else self.segments
        return Annotation(shapes=shapes, relative=True, raster="coco" if is_mask else None)


def parse(text: str, classes: tuple[str, ...]) -> list[Shape]:
    shapes = []
    for number, line in enumerate(text.splitlines(), 1):
        line = line.partition("#")[0]
        # A comma between digits is a decimal comma where spaces already part five fields.
        fields = [re.sub(r"(?<=\d),(?=\d)", ".", field).strip(",;") for field in line.split()]
        if len(fields) < 5:
            fields = line.replace(",", " ").replace(";", " ").split()
        if not fields:
            continue
        try:
            shapes.append(_shape(coordinates(fields), classes))
        except BadInput as problem:
            raise BadInput(problem.code, f"line {number}: {problem.detail}") from problem
    return shapes


def _shape(numbers: list[float], classes: tuple[str, ...]) -> Shape:
    index, *values = numbers
    if index < 0 or index % 1 or len(values) < 4 or len(values) % 2:
        raise BadInput("bad-annotation", "write a class number, then x y width height or a polygon")
    if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
        raise BadInput(
            "bad-annotation", "write coordinates as fractions of the picture, not pixels"
        )
    label = classes[int(index)] if index < len(classes) else str(int(index))
    if len(values) > 4:
        return Shape(label, polygons=[values])
    x, y, width, height = values
    return Shape(label, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))


def label_files(inventory: Inventory) -> dict[str, FileRef]:
    """Text files named after an image, and their neighbours in a `labels` folder."""
    return {
        path: ref
        for path, ref in inventory.find(".txt").items()
        if inventory.images_called(stem_of(path), path)
        or ("labels" in folder_of(path).split("/") and name_of(path) not in _NAME_LISTS)
    }


def read(inventory: Inventory) -> None:
    files = label_files(inventory)
    lists = {} if inventory.source.classes else _class_lists(inventory)
    declared = inventory.source.classes
    segments = _has_polygons([ref for ref in files.values() if ref.size_bytes][:20])

    def note(path: str, ref: FileRef) -> YoloFile:
        # The nearest list above the file, since two exports may number their classes differently.
        above = [folder for folder in lists if f"{path}/".startswith(folder and f"{folder}/")]
        nearest = max(above, key=len) if above else next(iter(lists), "")
        return YoloFile(path, ref, lists.get(nearest, declared), segments)

    inventory.pair(files, note)
    inventory.saw_labels(name for names in lists.values() for name in names)


def _has_polygons(files: list[FileRef]) -> bool:
    try:
        return any(shape.polygons for file in files for shape in parse(file.text(), ()))
    except BadInput:
        return False


def _class_lists(inventory: Inventory) -> dict[str, tuple[str, ...]]:
    lists = {}
    for path, ref in inventory.find(*_NAME_LISTS, ".names", ".yaml", ".yml").items():
        try:
            names = (
                _yaml_names(ref.text()) if path.endswith("ml") else ref.text().strip().splitlines()
            )
        except BadInput as problem:
            raise UserError(f"{inventory.source.name}/{path}: {problem.detail}.") from problem
        if names:
            inventory.take(path)
            lists[folder_of(path)] = tuple(name.strip() for name in names)
    return lists


def _yaml_names(text: str) -> list[str]:
    import yaml

    try:
        # The base loader keeps `no` and `010` as the text that they are.
        settings = yaml.load(text, yaml.BaseLoader)
    except yaml.YAMLError as error:
        raise BadInput(
            "bad-annotation", f"not valid YAML ({' '.join(str(error).split())}); mend it"
        ) from error
    names = settings.get("names", []) if isinstance(settings, dict) else []
    if isinstance(names, dict):
        count = max((int(key) + 1 for key in names if re.fullmatch(r"[0-9]{1,4}", key)), default=0)
        return [str(names.get(str(index), index)) for index in range(count)]
    return [str(name) for name in names] if isinstance(names, list) else []
