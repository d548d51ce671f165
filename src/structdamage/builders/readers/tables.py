"""Tables with a row for each label or box: CSV, Excel, and `name label` lists without a header."""

import re
from collections import defaultdict

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory, stem_of
from structdamage.builders.readers.numbers import coordinates, corners_xyxy
from structdamage.builders.readers.reader import Reader
from structdamage.builders.readers.table_rows import NO_HEADER, TableRow, parse_text, parse_workbook
from structdamage.builders.sample import Boxes, Broken, Note, Shape, Tags
from structdamage.errors import BadInput

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_WORKBOOK_SUFFIXES = (".xlsx", ".xls", ".ods")
_LABEL_SEPARATOR = re.compile("[;|]")
# A comma before exactly three digits could be a thousands mark, so that stays an error.
_DECIMAL_COMMA = re.compile(r",(?!\d{3}$)")


def claims(inventory: Inventory) -> Files:
    """All spreadsheets, and the .txt files that are not about one image."""
    return {
        path: ref
        for path, ref in inventory.find(*_TEXT_SUFFIXES, *_WORKBOOK_SUFFIXES).items()
        if not (_is_txt(path) and inventory.is_named_after_image(path))
    }


def read(inventory: Inventory, files: Files) -> None:
    for path, ref in files.items():
        try:
            rows = _rows_in(path, ref)
        except BadInput as problem:
            inventory.take(path)
            inventory.skipped[path] = problem
            continue
        if rows:
            inventory.take(path)
            _attach_rows(inventory, path, rows)


READER = Reader(name="table", claims=claims, read=read, is_detected=True)


def _is_txt(path: str) -> bool:
    return path.lower().endswith(".txt")


def _rows_in(path: str, ref: FileRef) -> list[TableRow]:
    """A spreadsheet that labels no image is a fault. A .txt may be a readme or a split's list."""
    is_workbook = path.lower().endswith(_WORKBOOK_SUFFIXES)
    rows = parse_workbook(ref.read()) if is_workbook else parse_text(ref.text())
    if not rows and not _is_txt(path):
        raise BadInput("bad-annotation", NO_HEADER)
    return rows


def _attach_rows(inventory: Inventory, path: str, rows: list[TableRow]) -> None:
    origin = inventory.source.box_origin or 0
    rows_by_image = defaultdict(list)
    for row in rows:
        # A row without a name is reported as an orphan, by its line.
        rows_by_image[row.image_name or f"line {row.line_number}"].append(row)
    for name, image_rows in rows_by_image.items():
        has_boxes = bool(image_rows[0].box_cells)
        note = _boxes(path, image_rows, origin) if has_boxes else _tags(path, image_rows)
        if note:
            inventory.attach(note, name, near=path, other_name=stem_of(name))


def _tags(path: str, rows: list[TableRow]) -> Tags | None:
    labels: list[str] = []
    for row in rows:
        labels += map(str.strip, _LABEL_SEPARATOR.split(row.label))
    distinct = tuple(dict.fromkeys(label for label in labels if label))
    return Tags(path, tags=distinct) if distinct else None


def _boxes(path: str, rows: list[TableRow], origin: int) -> Note:
    shapes = []
    for row in rows:
        if not row.label and not any(row.box_cells):
            continue  # the usual way to list an image with no object
        try:
            shapes.append(_shape(row, origin))
        except BadInput as problem:
            detail = f"line {row.line_number}: {problem.detail}"
            return Broken(path, code=problem.code, detail=detail)
    return Boxes(path, shapes=shapes)


def _shape(row: TableRow, origin: int) -> Shape:
    if not row.label:
        raise BadInput("bad-annotation", "the box has no label; add it")
    values = [_DECIMAL_COMMA.sub(".", cell) for cell in row.box_cells]
    if row.is_xyxy:
        return Shape(row.label, box=corners_xyxy(values, origin))
    x, y, width, height = coordinates(values)
    return Shape(row.label, box=(x, y, x + width, y + height))
