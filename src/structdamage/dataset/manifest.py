"""The tables beside the shards: the account of every input file, and the rows' fingerprints."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from structdamage.dataset.info import Tally
from structdamage.dataset.schema import MANIFEST_COLUMNS, arrow_schema
from structdamage.dataset.tables import string_array, table_from_json, write_parquet

_ROW_GROUP = 1 << 13


class Entry(msgspec.Struct, gc=False):
    id: str
    source: str
    source_path: str
    status: str
    reason: str | None = None
    duplicate_of: str | None = None
    conflicts: Sequence[str] = ()
    split: str | None = None
    source_split: str | None = None
    source_sha256: str | None = None
    group: str | None = None
    repairs: Sequence[str] = ()
    shard: str | None = None


def conflicting_columns(conflicts: Iterable[Sequence[str]]) -> list[str]:
    """A copy's entry has what it said; its survivor's entry names the columns."""
    return sorted({text.partition(":")[0] for texts in conflicts for text in texts})


def tally(entries: list[Entry]) -> dict[str, Tally]:
    tallies: dict[str, Tally] = {}
    for entry in entries:
        own = tallies.get(entry.source) or tallies.setdefault(entry.source, Tally())
        own.kept += entry.status == "kept"
        own.merged += entry.status == "duplicate"
        own.rejected += entry.status == "rejected"
        own.skipped += entry.status == "skipped"
        own.repaired += bool(entry.repairs)
    return tallies


def write_manifest(path: Path, entries: list[Entry]) -> None:
    lines = msgspec.json.Encoder().encode_lines
    parts = (entries[start : start + _ROW_GROUP] for start in range(0, len(entries), _ROW_GROUP))
    tables = (table_from_json(lines(part), MANIFEST_COLUMNS) for part in parts)
    write_parquet(path, arrow_schema(MANIFEST_COLUMNS), tables)


def write_fingerprints(path: Path, ids: list[str], signatures: np.ndarray, at: list[int]) -> None:
    """`signatures[at]` belong to `ids`."""
    kind = pa.binary(signatures[0].size)
    schema = pa.schema({"id": pa.string(), "signature": kind})

    def table(part: slice) -> pa.Table:
        values = pa.py_buffer(signatures[at[part]])
        column = pa.Array.from_buffers(kind, len(at[part]), [None, values])
        return pa.Table.from_arrays([string_array(ids[part]), column], schema=schema)

    starts = range(0, len(ids), _ROW_GROUP)
    write_parquet(path, schema, (table(slice(start, start + _ROW_GROUP)) for start in starts))
