"""Arrow tables from plain values, and Parquet files from those.

`pyarrow.array` would import pandas, and is slower than these two routes besides.
"""

import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from structdamage.dataset.info import shard_path
from structdamage.dataset.schema import IMAGE_COLUMNS, arrow_schema
from structdamage.errors import UserError
from structdamage.storage import file_sha256, flush_file, partial_in, replace, whole_file

# Pictures are compressed already, and statistics of them or of signatures would help no query.
_BULK_COLUMNS = (*(f"{name}.bytes" for name in IMAGE_COLUMNS), "signature")


def table_from_json(lines: bytes, columns: dict[str, Any]) -> pa.Table:
    """A table from one JSON object to a line."""
    schema = arrow_schema(columns)
    if not lines:
        return pa.Table.from_batches([], schema)
    reading = pyarrow.json.ReadOptions(use_threads=False, block_size=min(len(lines), 1 << 30))
    parsing = pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error")
    return pyarrow.json.read_json(io.BytesIO(lines), read_options=reading, parse_options=parsing)


def binary_array(values: Sequence[bytes | None], kind: Any = None) -> pa.Array:
    """`kind` is an Arrow type of the same layout as binary, which is the default."""
    sizes_bytes = [len(value or b"") for value in values]
    offsets = np.cumsum([0, *sizes_bytes], dtype=np.int32)
    data = b"".join(filter(None, values))
    buffers = [_validity_bitmap(values), pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind or pa.binary(), len(values), buffers)


def string_array(values: Iterable[str | None]) -> pa.Array:
    encoded = [None if value is None else value.encode() for value in values]
    return binary_array(encoded, pa.string())


def image_array(files: Sequence[bytes | None], names: Iterable[str | None]) -> pa.Array:
    """Picture files as `datasets` stores them."""
    children = [binary_array(files), string_array(names)]
    kind = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    return pa.Array.from_buffers(kind, len(files), [_validity_bitmap(files)], children=children)


def _validity_bitmap(values: Sequence[object]) -> pa.Buffer:
    """Arrow's record of which values are not null."""
    is_valid = [value is not None for value in values]
    return pa.py_buffer(np.packbits(is_valid or [False], bitorder="little"))


class ParquetFile(pq.ParquetFile):
    """Checks each page that it reads against its checksum, and reports damage as a `UserError`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._explaining_damage():
            super().__init__(
                path, buffer_size=1 << 20, pre_buffer=False, page_checksum_verification=True
            )

    def read(self, *arguments: Any, **options: Any) -> pa.Table:
        with self._explaining_damage():
            return super().read(*arguments, **options)

    def read_row_group(self, *arguments: Any, **options: Any) -> pa.Table:
        with self._explaining_damage():
            return super().read_row_group(*arguments, **options)

    def iter_batches(self, *arguments: Any, **options: Any) -> Iterator[pa.RecordBatch]:
        with self._explaining_damage():
            yield from super().iter_batches(*arguments, **options)

    @contextmanager
    def _explaining_damage(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):  # the system's complaint, not the decoder's
                raise
            raise UserError(
                f"{self._path} is damaged. Delete it and run `structdamage build` again."
            ) from error


def write_parquet(path: Path, schema: pa.Schema, row_groups: Iterable[pa.Table]) -> None:
    """Write a file that appears whole or not at all."""
    with whole_file(path) as partial:
        _write(partial, schema, row_groups)


def write_shard(root: Path, stem: str, schema: pa.Schema, row_groups: Iterable[pa.Table]) -> str:
    """Write a file under `root`, at the `shard_path` of `stem` and the SHA-256 that is returned."""
    with partial_in((root / stem).parent) as partial:
        _write(partial, schema, row_groups)
        sha256 = file_sha256(partial)
        path = root / shard_path(stem, sha256)
        # One that is there already may be open in a training run.
        if not path.exists() or file_sha256(path) != sha256:
            flush_file(partial)
            replace(partial, path)
    return sha256


def _write(path: Path, schema: pa.Schema, row_groups: Iterable[pa.Table]) -> None:
    small_columns = [name for name in _leaf_names(schema) if name not in _BULK_COLUMNS]
    compression = dict.fromkeys(small_columns, "zstd") | dict.fromkeys(_BULK_COLUMNS, "none")
    with pq.ParquetWriter(
        path,
        schema,
        compression=compression,
        use_dictionary=False,
        write_statistics=small_columns,
        write_page_index=True,
        write_page_checksum=True,
        # A page ends only between batches, and small pages stay in the processor's cache.
        write_batch_size=16 if "image" in schema.names else 1024,
    ) as writer:
        for table in row_groups:
            writer.write_table(table)


def _leaf_names(fields: Iterable[pa.Field], prefix: str = "") -> Iterator[str]:
    """Column names as Parquet spells them."""
    for field in fields:
        name = prefix + field.name
        kind = field.type
        while pa.types.is_list(kind):
            name += ".list.element"
            kind = kind.value_type
        if pa.types.is_struct(kind):
            yield from _leaf_names(kind, prefix=f"{name}.")
        else:
            yield name
