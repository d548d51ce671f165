"""Tables with a row for each label or box: CSV, Excel, and `name label` lists without a header."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.walk import IMAGE_SUFFIXES, is_image
from structdamage.builders.inventory import Inventory, stem_of
from structdamage.builders.readers.numbers import corners
from structdamage.builders.sample import Boxes, Broken, Note, Shape, Tags
from structdamage.builders.vocabulary import plain
from structdamage.errors import BadInput

_TEXT, _SHEETS = (".csv", ".tsv", ".txt"), (".xlsx", ".xls", ".ods")
_HEADINGS = {
    "file": "filename file image imagename imagepath imagefile filepath path img imageid photo name",
    "label": "label class classname category damage damagetype type defect labelname",
    "left": "xmin x1 left",
    "top": "ymin y1 top",
    "right": "xmax x2 right",
    "bottom": "ymax y2 bottom",
    "x": "x bboxx",
    "y": "y bboxy",
    "w": "bboxwidth w width",
    "h": "bboxheight h height",
}
_CORNERS, _EXTENT = ("left", "top", "right", "bottom"), ("x", "y", "w", "h")
_SEARCHED_ROWS = 20  # titles and blank lines may stand above the header
_NO_HEADER = "it needs a header with the columns filename and label, and rows below it"
Row = dict[str, str]


def tables(inventory: Inventory) -> Iterator[tuple[str, list[tuple[int, Row]]]]:
    """Each table that labels images, as numbered rows. Spreadsheets that do not are reported."""
    for path, ref in inventory.find(*_TEXT, *_SHEETS).items():
        is_text = path.lower().endswith(".txt")
        if is_text and inventory.images_called(stem_of(path), path):
            continue
        try:
            if rows := next(filter(None, map(_rows, _readings(path, ref))), None):
                yield path, rows
            elif not is_text:
                raise BadInput("bad-annotation", _NO_HEADER)
        except BadInput as problem:
            inventory.take(path)
            inventory.skipped[path] = problem


def _readings(path: str, ref: FileRef) -> Iterator[list[list[str]]]:
    """The cells of each sheet, or of the text under each possible delimiter."""
    if path.lower().endswith(_SHEETS):
        from python_calamine import CalamineError, CalamineWorkbook

        try:
            book = CalamineWorkbook.from_filelike(io.BytesIO(ref.read()))
            sheets = [
                book.get_sheet_by_name(name, load_merged_cells=False).to_python(False)
                for name in book.sheet_names
            ]
        except CalamineError as error:
            raise BadInput("bad-annotation", f"{error}; save the workbook again") from error
        yield from ([[re.sub(r"\.0$", "", str(c)) for c in row] for row in s] for s in sheets)
        return
    text = ref.text()
    # Spaces part fields only after a file name, since names may hold spaces themselves.
    spaced = re.sub(rf"(?im)({'|'.join(map(re.escape, IMAGE_SUFFIXES))}) +", "\\1\t", text)
    for content, delimiter in [*((text, mark) for mark in ",;\t|"), (spaced, "\t")]:
        try:
            lines = io.StringIO(content, newline="")
            yield list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise BadInput("bad-annotation", f"{error}; save it again as CSV") from error


def _rows(cells: list[list[str]]) -> list[tuple[int, Row]]:
    lines = [
        (n, [c.strip() for c in row]) for n, row in enumerate(cells, 1) if "".join(row).strip()
    ]
    for position, (_, header) in enumerate(lines[:_SEARCHED_ROWS]):
        if columns := _columns(header):
            return [
                (number, {key: row[at] if at < len(row) else "" for key, at in columns.items()})
                for number, row in lines[position + 1 :]
                if row != header
            ]
    return _without_header([(number, list(filter(None, row))) for number, row in lines])


def _without_header(lines: list[tuple[int, list[str]]]) -> list[tuple[int, Row]]:
    """Lines of a file name and a label. Titles, and lists of names alone, give nothing."""
    rows = []
    for number, cells in lines:
        if len(cells) > 1 and sum(map(is_image, cells)) == 1:
            if len(cells) > 2:
                raise BadInput("bad-annotation", f"line {number}: {_NO_HEADER}")
            name, label = sorted(cells, key=is_image, reverse=True)
            rows.append((number, {"file": name, "label": label}))
    return rows


def _columns(header: list[str]) -> dict[str, int]:
    names = [plain(re.sub(r"[(\[].*", "", cell)) for cell in header]
    columns: dict[str, int] = {}
    for key, headings in _HEADINGS.items():
        if found := [names.index(heading) for heading in headings.split() if heading in names]:
            columns[key] = found[0]
    if "label" not in columns and "name" in names and names.index("name") != columns.get("file"):
        columns["label"] = names.index("name")
    if not {"file", "label"} <= columns.keys():
        return {}
    box = next((keys for keys in (_CORNERS, _EXTENT) if columns.keys() >= set(keys)), ())
    if not box and columns.keys() & {*_CORNERS, "x", "y"}:
        raise BadInput("bad-annotation", "boxes need the four columns xmin, ymin, xmax and ymax")
    return {key: columns[key] for key in ("file", "label", *box)}


def _note(path: str, rows: list[tuple[int, Row]], origin: int) -> Note | None:
    if len(rows[0][1]) == 2:
        labels = [label.strip() for _, row in rows for label in re.split("[;|]", row["label"])]
        return Tags(path, tuple(dict.fromkeys(filter(None, labels)))) if any(labels) else None
    shapes = []
    for number, row in rows:
        # A comma before exactly three digits could be a thousands mark, so that stays an error.
        values = [re.sub(r",(?!\d{3}$)", ".", value) for value in list(row.values())[2:]]
        if not any(values) and not row["label"]:
            continue  # the usual way to list an image with no object
        try:
            if not row["label"]:
                raise BadInput("bad-annotation", "the box has no label; add it")
            left, top, right, bottom = corners(values, origin * ("left" in row))
        except BadInput as problem:
            return Broken(path, problem.code, f"line {number}: {problem.detail}")
        box = (
            (left, top, right, bottom) if "left" in row else (left, top, left + right, top + bottom)
        )
        shapes.append(Shape(row["label"], box))
    return Boxes(path, shapes)


def read(inventory: Inventory) -> None:
    for path, rows in tables(inventory):
        inventory.take(path)
        by_image = defaultdict(list)
        for number, row in rows:
            by_image[row["file"] or f"line {number}"].append((number, row))
        for name, own in by_image.items():
            if note := _note(path, own, inventory.source.box_origin or 0):
                inventory.attach(note, name, path, stem_of(name))
