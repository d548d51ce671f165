"""`withdrawn.parquet`: what each line of `exclude` has withdrawn. It is never pushed.

An entry lasts as long as its line. So a picture stays out when its file is renamed, converted or
deleted, and comes back when the line goes.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from structdamage.dataset.reader import open_parquet
from structdamage.dataset.tables import binary_array, string_array, write_parquet

WITHDRAWN = "withdrawn.parquet"
_SCHEMA = pa.schema(
    {"pattern": pa.string(), "role": pa.string(), "content": pa.string(), "signature": pa.binary()}
)


class Remembered(NamedTuple):
    pattern: str
    role: str
    content: str
    signature: bytes


def read_withdrawn(path: Path, patterns: set[str]) -> list[Remembered]:
    """The entries of those `patterns` that still stand."""
    if not patterns or not path.exists():
        return []
    entries = [Remembered(**entry) for entry in open_parquet(path).read().to_pylist()]
    return [entry for entry in entries if entry.pattern in patterns]


def write_withdrawn(path: Path, entries: Iterable[Remembered]) -> None:
    """Of several entries for one pattern and content, the last counts."""
    ordered = sorted({(entry.pattern, entry.content): entry for entry in entries}.values())
    columns = [
        string_array(entry.pattern for entry in ordered),
        string_array(entry.role for entry in ordered),
        string_array(entry.content for entry in ordered),
        binary_array([entry.signature for entry in ordered]),
    ]
    write_parquet(path, _SCHEMA, [pa.Table.from_arrays(columns, schema=_SCHEMA)])
