"""Write the shards that do not exist yet, or are damaged.

A shard is named after its bytes, so new code that writes the same bytes leaves its name, and
nothing has to be uploaded again. A receipt in the cache tells which file a planned shard became.
"""

import hashlib
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec
import pyarrow as pa

from structdamage.builders.files.reference import FileRef, read_ahead
from structdamage.dataset.info import Shard, shard_path
from structdamage.dataset.schema import COLUMNS, IMAGE_COLUMNS, arrow_schema
from structdamage.dataset.tables import image_array, table_from_json, write_shard
from structdamage.errors import BadInput, UserError
from structdamage.harmonize.records import Row
from structdamage.harmonize.scanning.inputs import Inputs
from structdamage.harmonize.shards import reuse
from structdamage.harmonize.shards.planning import ROW_GROUP_BYTES, PlannedShard, plan_shards
from structdamage.harmonize.workspace import Workspace
from structdamage.imaging.encode import extension, is_costly, storable
from structdamage.storage import Cache, code_digest, file_sha256, file_stamp

_PLAIN_COLUMNS = {name: kind for name, kind in COLUMNS.items() if name not in IMAGE_COLUMNS}


class WrittenShard(NamedTuple):
    shard: Shard
    rows: list[Row]


class _RowFiles(msgspec.Struct, array_like=True, gc=False):
    id: str
    image_id: int
    image: FileRef
    sha256: str | None  # None for the dataset's own copy, if that was repaired
    repairs: list[str]
    mask: bytes | None
    stored_at: reuse.Place | None  # if an earlier build has made those repairs


class _Receipt(msgspec.Struct):
    """Of a shard that was written and flushed."""

    path: str
    sha256: str
    size_bytes: int
    stamp: tuple[int, ...] | None  # of the file, when it was last known to be whole
    method: str  # the code that repaired its pictures
    repaired: dict[str, tuple[int, int]]  # their row groups and rows, by their files' checksums


class _Task(msgspec.Struct):
    root: Path
    stem: str
    receipt: Path
    values: bytes
    files: bytes  # a list of _RowFiles, as MessagePack
    size_bytes: int


def write_shards(rows: list[Row], inputs: Inputs, workspace: Workspace) -> list[WrittenShard]:
    shards = []
    tasks = []
    receipts = {}
    repaired = _repaired_pictures(workspace.cache)
    for planned in plan_shards(rows, inputs):
        name = f"{planned.key}.shard"
        shards.append((planned.shard, planned.rows, name))
        receipt = workspace.cache.load(name, _Receipt)
        if receipt and receipt.stamp == file_stamp(workspace.folder.root / receipt.path):
            receipts[name] = receipt
        else:
            receipt_path = workspace.cache.folder / name
            tasks.append(_task(planned, workspace.folder.root, receipt_path, repaired))
    largest_first = sorted(tasks, key=lambda task: -task.size_bytes)
    new_receipts = workspace.pool.map(_provide_shard, largest_first, "Writing shards")
    for task, receipt in zip(largest_first, new_receipts):
        receipts[task.receipt.name] = receipt
    workspace.cached_in_use.update(receipts)
    return [
        WrittenShard(_as_written(shard, receipts[name]), shard_rows)
        for shard, shard_rows, name in shards
    ]


def _as_written(shard: Shard, receipt: _Receipt) -> Shard:
    return msgspec.structs.replace(
        shard, path=receipt.path, size_bytes=receipt.size_bytes, sha256=receipt.sha256
    )


def _repaired_pictures(receipts: Cache) -> dict[str, reuse.Place]:
    """Where earlier shards hold them, by the checksum of the file that each was made from."""
    places = {}
    for path in receipts.folder.glob("*.shard"):
        receipt = receipts.load(path.name, _Receipt)
        if receipt and receipt.method == _repair_method():
            for sha256, (row_group, row) in receipt.repaired.items():
                places[sha256] = reuse.Place(receipt.path, row_group, row)
    return places


def _repair_method() -> str:
    return code_digest("imaging")


def _task(
    planned: PlannedShard, root: Path, receipt: Path, repaired: dict[str, reuse.Place]
) -> _Task:
    files = [
        _RowFiles(
            id=row.record.id,
            image_id=number,
            image=row.record.image,
            sha256=None if row.record.is_stored and row.record.repairs else row.record.sha256,
            repairs=[] if row.record.is_stored else row.record.repairs,
            mask=row.labels.mask if row.labels else None,
            stored_at=repaired.get(row.record.sha256),
        )
        for number, row in zip(planned.image_ids, planned.rows)
    ]
    return _Task(
        root=root,
        stem=planned.shard.path,
        receipt=receipt,
        values=planned.values,
        files=msgspec.msgpack.encode(files),
        size_bytes=sum(row.record.size_bytes for row in planned.rows),
    )


def _provide_shard(task: _Task) -> _Receipt:
    cache = Cache(task.receipt.parent)
    earlier = cache.load(task.receipt.name, _Receipt)
    if earlier and _is_whole(task.root / earlier.path, earlier.sha256):
        sha256 = earlier.sha256
        repaired = earlier.repaired
    else:
        repaired = {}
        row_groups = _row_groups(task, repaired)
        sha256 = write_shard(task.root, task.stem, arrow_schema(COLUMNS), row_groups)
    path = shard_path(task.stem, sha256)
    file = task.root / path
    receipt = _Receipt(
        path=path,
        sha256=sha256,
        size_bytes=file.stat().st_size,
        stamp=file_stamp(file),
        method=_repair_method(),
        repaired=repaired,
    )
    cache.save(task.receipt.name, receipt)
    return receipt


def _is_whole(path: Path, sha256: str) -> bool:
    return path.exists() and file_sha256(path) == sha256


def _row_groups(task: _Task, repaired: dict[str, tuple[int, int]]) -> Iterator[pa.Table]:
    """Notes in `repaired` where it puts those pictures."""
    values = table_from_json(task.values, _PLAIN_COLUMNS)
    files = msgspec.msgpack.decode(task.files, type=list[_RowFiles])
    read_earlier = reuse.reader(task.root)
    reads = read_ahead(row.image for row in files if not row.stored_at)
    row_group = 0
    start = 0
    images: list[bytes] = []
    size_bytes = 0
    for row in files:
        image = read_earlier(row.stored_at) if row.stored_at else None
        if image is None:
            read = row.image.read if row.stored_at else next(reads)
            image = _stored_bytes(row, read, cache=task.receipt.parent)
        if row.sha256 and is_costly(row.repairs):
            repaired[row.sha256] = (row_group, len(images))
        images.append(image)
        size_bytes += len(image) + len(row.mask or b"")
        end = start + len(images)
        if size_bytes >= ROW_GROUP_BYTES or end == len(files):
            yield _with_pictures(values[start:end], files[start:end], images)
            row_group += 1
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


def _stored_bytes(row: _RowFiles, read: Callable[[], bytes], *, cache: Path) -> bytes:
    try:
        data = read()
        if row.sha256 and hashlib.sha256(data).hexdigest() != row.sha256:
            raise BadInput("changed", "it is not the file that was scanned")
        return storable(data, row.repairs)
    except BadInput as problem:
        container = Path(os.fsdecode(row.image.container))
        if container.parent == cache:  # unpacked there, and not flushed before a power cut
            container.unlink(missing_ok=True)
            raise UserError(f"{container} was damaged, and is now gone. Build again.") from problem
        source = row.id.partition("/")[0]
        raise UserError(
            f"{row.id} is needed but cannot be read ({problem}). Put the source back in --raw"
            f" and run `structdamage build {source}`, or drop it with --remove {source}."
        ) from problem
