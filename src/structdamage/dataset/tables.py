"""Arrow tables from plain values, and Parquet files from those.

`pyarrow.array` would import pandas, and is slower than these two routes besides.
"""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from structdamage.dataset.schema import IMAGE_COLUMNS, arrow_schema
from structdamage.storage import whole_file


def table_from_json(lines: bytes, columns: dict[str, Any]) -> pa.Table:
    schema = arrow_schema(columns)
    if not lines:
        return pa.Table.from_batches([], schema)
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=min(len(lines), 1 << 30))
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    return pyarrow.json.read_json(io.BytesIO(lines), reading, parsing)


def binary_array(values: Sequence[bytes | None], kind: Any = None) -> pa.Array:
    offsets = np.cumsum([0, *(len(value or b"") for value in values)], dtype=np.int32)
    buffers = [
        _present(values),
        pa.py_buffer(offsets),
        pa.py_buffer(b"".join(filter(None, values))),
    ]
    return pa.Array.from_buffers(kind or pa.binary(), len(values), buffers)


def string_array(values: Iterable[str | None]) -> pa.Array:
    return binary_array(
        [None if value is None else value.encode() for value in values], pa.string()
    )


def image_array(files: Sequence[bytes | None], names: Iterable[str | None]) -> pa.Array:
    children = [binary_array(files), string_array(names)]
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return pa.Array.from_buffers(kind, len(files), [_present(files)], children=children)


def _present(values: Sequence[object]) -> pa.Buffer:
    return pa.py_buffer(
        np.packbits([value is not None for value in values] or [False], bitorder="little")
    )


def write_parquet(path: Path, schema: pa.Schema, row_groups: Iterable[pa.Table]) -> None:
    """Write a file that appears whole or not at all. Pictures are compressed already."""
    plain = [name for name in _leaves(schema) if name not in _BULK]
    compression = dict.fromkeys(plain, "zstd") | dict.fromkeys(_BULK, "none")
    with (
        whole_file(path) as partial,
        pq.ParquetWriter(
            partial,
            schema,
            compression=compression,
            use_dictionary=False,
            write_statistics=plain,
            write_page_index=True,
            # A page ends only between batches, and small pages stay in the processor's cache.
            write_batch_size=16 if "image" in schema.names else 1024,
        ) as writer,
    ):
        for table in row_groups:
            writer.write_table(table)


_BULK = (*(f"{name}.bytes" for name in IMAGE_COLUMNS), "signature")


def _leaves(fields: Iterable[pa.Field], prefix: str = "") -> Iterable[str]:
    """Column names as Parquet spells them."""
    for field in fields:
        name, kind = prefix + field.name, field.type
        while pa.types.is_list(kind):
            name, kind = f"{name}.list.element", kind.value_type
        yield from _leaves(kind, f"{name}.") if pa.types.is_struct(kind) else [name]
