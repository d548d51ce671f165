"""Find the rows of a table that labels images, whatever its delimiter, sheet and headings."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import msgspec

from structdamage.builders.files.walk import IMAGE_SUFFIXES, is_image
from structdamage.builders.vocabulary import plain
from structdamage.errors import BadInput

NO_HEADER = "it needs a header with the columns filename and label, and rows below it"
# For each column that we read, the headings that it goes by, the likeliest first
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
_XYXY_COLUMNS = ("left", "top", "right", "bottom")
_XYWH_COLUMNS = ("x", "y", "w", "h")
_SEARCHED_LINES = 20  # titles and blank lines may stand above the header
_UNIT_IN_BRACKETS = re.compile(r"[(\[].*")
_SPACES_AFTER_IMAGE_NAME = re.compile(
    f"({'|'.join(map(re.escape, IMAGE_SUFFIXES))}) +", re.IGNORECASE
)

Grid = list[list[str]]  # cells, line by line


class TableRow(msgspec.Struct, gc=False):
    line_number: int
    image_name: str
    label: str
    box_cells: tuple[str, ...] = ()  # four, or none in a table of whole-image labels
    is_xyxy: bool = False  # otherwise the box is x, y, width and height


class _Columns(msgspec.Struct, frozen=True):
    """Where in a line each field of a `TableRow` stands."""

    image_name: int
    label: int
    box: tuple[int, ...]
    is_xyxy: bool


def parse_text(text: str) -> list[TableRow]:
    """The rows under the first delimiter that gives any."""
    return _first_rows(_text_grids(text))


def parse_workbook(data: bytes) -> list[TableRow]:
    """The rows of the first sheet that has any."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = []
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            sheets.append(sheet.to_python(skip_empty_area=False))
    except CalamineError as error:
        raise BadInput("bad-annotation", f"{error}; save the workbook again") from error
    return _first_rows(map(_sheet_grid, sheets))


def _first_rows(grids: Iterable[Grid]) -> list[TableRow]:
    for grid in grids:
        rows = _rows(grid)
        if rows:
            return rows
    return []


def _sheet_grid(sheet: Iterable[Iterable[object]]) -> Grid:
    grid = []
    for cells in sheet:
        # A workbook holds whole numbers as floats, but image 7 is not called 7.0.
        grid.append([re.sub(r"\.0$", "", str(cell)) for cell in cells])
    return grid


def _text_grids(text: str) -> Iterator[Grid]:
    for delimiter in ",;\t|":
        yield _csv_grid(text, delimiter)
    # Spaces part fields only after a file name, since names may hold spaces themselves.
    yield _csv_grid(_SPACES_AFTER_IMAGE_NAME.sub("\\1\t", text), "\t")


def _csv_grid(text: str, delimiter: str) -> Grid:
    lines = io.StringIO(text, newline="")
    try:
        return list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise BadInput("bad-annotation", f"{error}; save it again as CSV") from error


def _rows(grid: Grid) -> list[TableRow]:
    lines = {}  # those that are not blank, by their number
    for line_number, cells in enumerate(grid, start=1):
        stripped_cells = [cell.strip() for cell in cells]
        if any(stripped_cells):
            lines[line_number] = stripped_cells
    for header_number in list(lines)[:_SEARCHED_LINES]:
        header = lines[header_number]
        columns = _columns(header)
        if columns:
            return [
                _row(line_number, cells, columns)
                for line_number, cells in lines.items()
                if line_number > header_number and cells != header  # joined tables repeat it
            ]
    return _rows_without_header(lines)


def _row(line_number: int, cells: list[str], columns: _Columns) -> TableRow:
    def cell(index: int) -> str:
        return cells[index] if index < len(cells) else ""

    return TableRow(
        line_number=line_number,
        image_name=cell(columns.image_name),
        label=cell(columns.label),
        box_cells=tuple(map(cell, columns.box)),
        is_xyxy=columns.is_xyxy,
    )


def _rows_without_header(lines: dict[int, list[str]]) -> list[TableRow]:
    """Lines of a file name and a label. Titles, and lists of names alone, give nothing."""
    rows = []
    for line_number, cells in lines.items():
        filled = [cell for cell in cells if cell]
        if len(filled) < 2 or sum(map(is_image, filled)) != 1:
            continue
        if len(filled) > 2:
            raise BadInput("bad-annotation", f"line {line_number}: {NO_HEADER}")
        image_name, label = filled if is_image(filled[0]) else reversed(filled)
        rows.append(TableRow(line_number=line_number, image_name=image_name, label=label))
    return rows


def _columns(header: list[str]) -> _Columns | None:
    """None if the line is no header."""
    indices = _column_indices(header)
    if "file" not in indices or "label" not in indices:
        return None
    box_columns = _box_columns(set(indices))
    return _Columns(
        image_name=indices["file"],
        label=indices["label"],
        box=tuple(indices[column] for column in box_columns),
        is_xyxy=box_columns == _XYXY_COLUMNS,
    )


def _column_indices(header: list[str]) -> dict[str, int]:
    headings = [plain(_UNIT_IN_BRACKETS.sub("", cell)) for cell in header]
    indices = {}
    for column, known_headings in _HEADINGS.items():
        for heading in known_headings.split():
            if heading in headings:
                indices[column] = headings.index(heading)
                break
    # Beside a better heading for the file, "name" is the label, as in Pascal VOC.
    if "name" in headings and headings.index("name") != indices["file"]:
        indices.setdefault("label", headings.index("name"))
    return indices


def _box_columns(present: set[str]) -> tuple[str, ...]:
    for columns in (_XYXY_COLUMNS, _XYWH_COLUMNS):
        if present.issuperset(columns):
            return columns
    # A width and a height alone are the picture's.
    if present & {*_XYXY_COLUMNS, "x", "y"}:
        raise BadInput("bad-annotation", "boxes need the four columns xmin, ymin, xmax and ymax")
    return ()
