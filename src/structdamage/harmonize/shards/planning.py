"""Sort rows into Parquet shards, and write those that do not exist yet."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from structdamage.builders.files.reference import FileRef, read_ahead
from structdamage.dataset.info import Shard
from structdamage.dataset.schema import COLUMNS, IMAGE_COLUMNS, arrow_schema
from structdamage.dataset.source import Source
from structdamage.dataset.tables import image_array, table_from_json, write_parquet
from structdamage.dataset.views import TASK_COLUMNS
from structdamage.errors import BadInput, UserError
from structdamage.harmonize.annotations.merge import Row
from structdamage.harmonize.records import Labels, Record
from structdamage.harmonize.scanning.quality import DEEP
from structdamage.imaging.encode import extension, storable
from structdamage.licenses.terms import Terms, combine
from structdamage.storage import code_version, digest
from structdamage.taxonomy import NAMES, SURFACES

SHARD_BYTES, SHARD_ROWS = 256 << 20, 10_000
ROW_GROUP_BYTES = 32 << 20  # the Hub's viewer fails on large row groups
_PLAIN_COLUMNS = {name: kind for name, kind in COLUMNS.items() if name not in IMAGE_COLUMNS}
_NO_LABELS = Labels()
_NO_OBJECTS: dict[str, list[Any]] = {name: [] for name in COLUMNS["objects"]}


class _Files(msgspec.Struct, array_like=True, gc=False):
    id: str
    image_id: int
    image: FileRef
    sha256: str | None  # None for the dataset's own copy
    repairs: list[str]
    mask: bytes | None


class ShardTask(msgspec.Struct):
    path: Path
    values: bytes  # every column but the pictures, as JSON lines
    files: bytes
    size: int


def image_id(row_id: str) -> int:
    """53 bits, which survive JSON readers that hold numbers as doubles."""
    return int.from_bytes(hashlib.sha256(row_id.encode()).digest()[:8]) >> 11


def plan_shards(
    rows: list[Row], records: list[Record], sources: dict[str, Source], root: Path
) -> Iterator[tuple[Shard, list[Row], ShardTask]]:
    alike = defaultdict(list)
    for row in rows:
        alike[row.sources, row.split, _tasks(row)].append((image_id(row.record.id), row))
    for (names, split, tasks), numbered in sorted(alike.items()):
        source = sources[names[0]]
        terms = combine(sources[name].terms for name in names)
        credit = "; ".join(sources[name].credit for name in names)
        # In order of a hash, so that a stream does not give one class after the other.
        numbered.sort(key=lambda entry: entry[0])
        for part in _parts(numbered):
            values = msgspec.json.Encoder().encode_lines(
                [_values(number, row, records, source, terms, credit) for number, row in part]
            )
            own = [row for _, row in part]
            content = [(row.record.sha256, row.labels and row.labels.mask) for row in own]
            label = re.sub(r"[^a-z0-9]+", "-", source.name.lower())[:40].strip("-") or "source"
            name = f"{label}-{digest(hashlib.sha256(values).digest(), content, code_version())}.parquet"
            path = f"data/{source.config}/{split}/{name}"
            surfaces = Counter(row.surface for row in own if row.surface is not None)
            types = Counter(class_id for row in own if row.labels for class_id in row.labels.types)
            shard = Shard(
                path,
                source.config,
                split,
                names,
                terms,
                tasks,
                len(own),
                {SURFACES[surface]: count for surface, count in sorted(surfaces.items())},
                {NAMES[class_id]: count for class_id, count in sorted(types.items())},
                tuple(NAMES[class_id] for class_id in sorted(_drawn_classes(own))),
            )
            files = msgspec.msgpack.encode([_files(number, row) for number, row in part])
            yield (
                shard,
                own,
                ShardTask(root / path, values, files, sum(r.record.size_bytes for r in own)),
            )


def _drawn_classes(rows: list[Row]) -> set[int]:
    labelled = [row.labels for row in rows if row.labels]
    boxed = {box.category for labels in labelled for box in labels.boxes or ()}
    return boxed.union(*{labels.mask_classes for labels in labelled})


def _tasks(row: Row) -> tuple[str, ...]:
    """The task views that can use a row. Stock recipes would clip a 16-bit picture to white."""
    if (labels := row.labels) is None or DEEP in row.record.flags:
        return ()
    values = row.surface, labels.damaged, labels.boxes, labels.mask
    return tuple(task for task, value in zip(TASK_COLUMNS, values) if value is not None)


def _parts(numbered: list[tuple[int, Row]]) -> Iterator[list[tuple[int, Row]]]:
    size = sum(row.record.size_bytes for _, row in numbered)
    # Up to four from a small source too, so that they are written and streamed in parallel.
    count = max(
        -(-size // SHARD_BYTES), -(-len(numbered) // SHARD_ROWS), min(4, size // ROW_GROUP_BYTES)
    )
    step = -(-len(numbered) // count)
    return (numbered[start : start + step] for start in range(0, len(numbered), step))


def _files(number: int, row: Row) -> _Files:
    record, mask = row.record, row.labels.mask if row.labels else None
    if record.is_stored:
        return _Files(record.id, number, record.image, None, [], mask)
    return _Files(record.id, number, record.image, record.sha256, record.repairs, mask)


def _values(
    number: int, row: Row, records: list[Record], source: Source, terms: Terms, credit: str
) -> dict[str, Any]:
    record, labels, position = row.record, row.labels or _NO_LABELS, row.record.position
    objects = _NO_OBJECTS
    if boxes := labels.boxes:
        objects = {name: [getattr(box, name) for box in boxes] for name in list(objects)[1:]}
        objects["id"] = [image_id(f"{record.id}#{index}") for index in range(len(boxes))]
    return {
        "id": record.id,
        "image_id": number,
        "width": record.width,
        "height": record.height,
        "label": row.surface,
        "damaged": labels.damaged,
        "damage_types": labels.types,
        "annotated_for": labels.annotated_for or (),
        "has_boxes": labels.boxes is not None,
        "objects": objects,
        "has_mask": labels.mask is not None,
        "mask_classes": labels.mask_classes,
        "mask_style": labels.mask_style,
        "source": record.source,
        "source_path": record.path,
        "source_split": record.split,
        "source_labels": labels.source_labels,
        "source_sha256": record.source_sha256,
        "license": terms.license,
        "attribution": credit,
        "commercial_use": terms.commercial_use,
        "redistributable": terms.redistributable,
        "phash": f"{record.phash:016x}",
        "group": row.group,
        "duplicates": sorted(records[index].id for index in row.members[1:]),
        "balanced": row.balanced,
        "quality_flags": record.flags,
        "repairs": row.repairs,
        "sequence": position and f"{record.source}/{position.sequence}",
        "frame": position and position.frame,
        "time_s": position and position.time_s,
        "family": position and position.family,
        "mm_per_px": source.mm_per_px,
        "attributes": row.attributes
        and msgspec.json.encode(row.attributes, order="sorted").decode(),
    }


def write_shard(task: ShardTask) -> None:
    schema, values = arrow_schema(COLUMNS), table_from_json(task.values, _PLAIN_COLUMNS)
    files = msgspec.msgpack.decode(task.files, type=list[_Files])

    def row_groups() -> Iterator[pa.Table]:
        images, size = [], 0
        for end, (read, entry) in enumerate(zip(read_ahead(e.image for e in files), files), 1):
            images.append(_stored_bytes(entry, read))
            size += len(images[-1]) + len(entry.mask or b"")
            if size >= ROW_GROUP_BYTES or end == len(files):
                own, part = (
                    files[end - len(images) : end],
                    values.slice(end - len(images), len(images)),
                )
                names = [f"{e.image_id}{extension(image)}" for e, image in zip(own, images)]
                mask_names = [f"{e.image_id}_mask.png" if e.mask else None for e in own]
                columns = dict(zip(part.column_names, part.columns))
                columns["image"] = image_array(images, names)
                columns["mask"] = image_array([e.mask for e in own], mask_names)
                yield pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)
                images, size = [], 0

    write_parquet(task.path, schema, row_groups())


def _stored_bytes(entry: _Files, read: Callable[[], bytes]) -> bytes:
    try:
        data = read()
        if entry.sha256 and hashlib.sha256(data).hexdigest() != entry.sha256:
            raise BadInput("changed", "it is not the file that was scanned")
        return storable(data, entry.repairs)
    except BadInput as problem:
        name = entry.id.partition("/")[0]
        raise UserError(
            f"{entry.id} is needed but cannot be read ({problem}). Put the source back in --raw"
            f" and run `structdamage build {name}`, or drop it with --remove {name}."
        ) from problem
