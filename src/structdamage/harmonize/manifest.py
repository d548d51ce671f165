"""The account of every input file, and the splits that an earlier one recorded."""

from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa

from structdamage.dataset.info import Tally
from structdamage.dataset.reader import open_parquet
from structdamage.dataset.schema import MANIFEST_COLUMNS, arrow_schema
from structdamage.dataset.tables import string_array, table_from_json, write_parquet
from structdamage.dataset.views import LABELLED_SPLITS
from structdamage.harmonize.merge import Row
from structdamage.harmonize.records import LeftOut, Record

_ROW_GROUP = 1 << 13


class Entry(msgspec.Struct, gc=False):
    id: str
    source: str
    source_path: str
    status: str
    reason: str | None = None
    duplicate_of: str | None = None
    conflicts: list[str] | tuple[()] = ()
    split: str | None = None
    source_split: str | None = None
    source_sha256: str | None = None
    group: str | None = None
    repairs: list[str] | tuple[()] = ()
    shard: str | None = None


def row_entries(row: Row, records: list[Record], shard: str) -> Iterator[Entry]:
    conflicts, own = row.conflicts or {}, row.record
    columns = sorted({text.partition(":")[0] for texts in conflicts.values() for text in texts})
    yield Entry(
        own.id,
        own.source,
        own.path,
        "kept",
        own.problem,
        None,
        columns,
        row.split,
        own.split,
        own.source_sha256,
        row.group,
        row.repairs,
        shard,
    )
    for index in row.members[1:]:
        copy = records[index]
        reason = "same-bytes" if copy.sha256 == own.sha256 else "same-picture"
        yield Entry(
            copy.id,
            copy.source,
            copy.path,
            "duplicate",
            reason,
            own.id,
            conflicts.get(index, ()),
            row.split,
            copy.split,
            copy.source_sha256,
            row.group,
        )


def left_out_entries(source: str, files: list[LeftOut], taken: set[str]) -> Iterator[Entry]:
    for file in files:
        name = f"{source}/{file.path}"
        while name in taken:  # a second file that the layout gives the same place
            name += "~"
        taken.add(name)
        yield Entry(
            name, source, file.path, "rejected" if file.is_image else "skipped", file.reason
        )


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


def earlier_splits(manifest: Path, records: list[Record]) -> list[str | None]:
    """Each record's split in an earlier manifest: by id or, if it was renamed, by content."""
    table = open_parquet(manifest).read(["id", "source_sha256", "split"])
    by_id, by_content = {}, {}
    for name, sha256, split in zip(*(column.to_pylist() for column in table.columns)):
        if split in LABELLED_SPLITS:
            by_id[name] = split
            by_content[sha256, name.partition("#")[2]] = split
    return [
        by_id.get(record.id) or by_content.get((record.source_sha256, record.id.partition("#")[2]))
        for record in records
    ]
