"""Write the shards that do not exist yet."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa

from structdamage.builders.files.reference import FileRef, read_ahead
from structdamage.dataset.info import Shard
from structdamage.dataset.schema import COLUMNS, IMAGE_COLUMNS, arrow_schema
from structdamage.dataset.tables import image_array, table_from_json, write_parquet
from structdamage.errors import BadInput, UserError
from structdamage.harmonize.records import Row
from structdamage.harmonize.scanning.inputs import Inputs
from structdamage.harmonize.shards.planning import ROW_GROUP_BYTES, PlannedShard, plan_shards
from structdamage.harmonize.workspace import Workspace
from structdamage.imaging.encode import extension, storable

_PLAIN_COLUMNS = {name: kind for name, kind in COLUMNS.items() if name not in IMAGE_COLUMNS}


class WrittenShard(NamedTuple):
    shard: Shard
    rows: list[Row]


class _RowFiles(msgspec.Struct, array_like=True, gc=False):
    id: str
    image_id: int
    image: FileRef
    sha256: str | None  # None for the dataset's own copy
    repairs: list[str]
    mask: bytes | None


class _Task(msgspec.Struct):
    path: Path
    values: bytes
    files: bytes  # a list of _RowFiles, as MessagePack
    size_bytes: int


def write_shards(rows: list[Row], inputs: Inputs, workspace: Workspace) -> list[WrittenShard]:
    root = workspace.folder.root
    earlier_shards = workspace.earlier.shards if workspace.earlier else []
    earlier_sizes = {shard.path: shard.size_bytes for shard in earlier_shards}

    shards = []
    tasks = []
    for planned in plan_shards(rows, inputs):
        shards.append((planned.shard, planned.rows))
        path = root / planned.shard.path
        if not _is_whole(path, earlier_sizes.get(planned.shard.path)):
            tasks.append(_task(planned, path))
    largest_first = sorted(tasks, key=lambda task: -task.size_bytes)
    workspace.pool.map(_write_shard, largest_first, "Writing shards")

    written = []
    for shard, shard_rows in shards:
        size_bytes = (root / shard.path).stat().st_size
        written.append(
            WrittenShard(msgspec.structs.replace(shard, size_bytes=size_bytes), shard_rows)
        )
    return written


def _is_whole(path: Path, size_bytes: int | None) -> bool:
    """Without a known size, the file is from a build that was killed before its commit."""
    return path.exists() and size_bytes in (None, path.stat().st_size)


def _task(planned: PlannedShard, path: Path) -> _Task:
    files = [
        _RowFiles(
            id=row.record.id,
            image_id=number,
            image=row.record.image,
            sha256=None if row.record.is_stored else row.record.sha256,
            repairs=[] if row.record.is_stored else row.record.repairs,
            mask=row.labels.mask if row.labels else None,
        )
        for number, row in zip(planned.image_ids, planned.rows)
    ]
    return _Task(
        path=path,
        values=planned.values,
        files=msgspec.msgpack.encode(files),
        size_bytes=sum(row.record.size_bytes for row in planned.rows),
    )


def _write_shard(task: _Task) -> None:
    write_parquet(task.path, arrow_schema(COLUMNS), _row_groups(task))


def _row_groups(task: _Task) -> Iterator[pa.Table]:
    values = table_from_json(task.values, _PLAIN_COLUMNS)
    files = msgspec.msgpack.decode(task.files, type=list[_RowFiles])
    start = 0
    images = []
    size_bytes = 0
    for read, row in zip(read_ahead(row.image for row in files), files):
        images.append(_stored_bytes(row, read))
        size_bytes += len(images[-1]) + len(row.mask or b"")
        end = start + len(images)
        if size_bytes >= ROW_GROUP_BYTES or end == len(files):
            yield _with_pictures(values[start:end], files[start:end], images)
            start = end
            images = []
            size_bytes = 0


def _with_pictures(values: pa.Table, files: list[_RowFiles], images: list[bytes]) -> pa.Table:
    image_names = [f"{row.image_id}{extension(image)}" for row, image in zip(files, images)]
    mask_names = [f"{row.image_id}_mask.png" if row.mask else None for row in files]
    columns = dict(zip(values.column_names, values.columns))
    columns["image"] = image_array(images, image_names)
    columns["mask"] = image_array([row.mask for row in files], mask_names)
    schema = arrow_schema(COLUMNS)
    return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)


def _stored_bytes(row: _RowFiles, read: Callable[[], bytes]) -> bytes:
    try:
        data = read()
        if row.sha256 and hashlib.sha256(data).hexdigest() != row.sha256:
            raise BadInput("changed", "it is not the file that was scanned")
        return storable(data, row.repairs)
    except BadInput as problem:
        source = row.id.partition("/")[0]
        raise UserError(
            f"{row.id} is needed but cannot be read ({problem}). Put the source back in --raw"
            f" and run `structdamage build {source}`, or drop it with --remove {source}."
        ) from problem
