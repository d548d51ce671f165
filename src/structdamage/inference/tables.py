"""The tables that predictions and growth curves are written as."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from structdamage.csvfile import as_csv

Table = list[dict[str, Any]]  # each line has the same columns, in the same order


def write_table(path: Path, table: Table, header_if_empty: Iterable[str] = ()) -> None:
    header = list(table[0] if table else header_if_empty)
    lines = ([_rounded(value) for value in line.values()] for line in table)
    # Names of files may hold bytes that are no text.
    path.write_bytes(as_csv(header, lines).encode(errors="backslashreplace"))


def _rounded(value: Any) -> Any:
    return round(value, 6) if isinstance(value, float) else value
