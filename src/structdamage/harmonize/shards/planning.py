"""Which rows go into which shard."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import msgspec

from structdamage.dataset.info import Shard
from structdamage.dataset.views import BALANCED
from structdamage.harmonize.records import Row
from structdamage.harmonize.scanning.inputs import Inputs
from structdamage.harmonize.scanning.quality import DEEP
from structdamage.harmonize.shards.columns import IMAGE_ID_BITS, Columns, image_id
from structdamage.storage import code_digest, digest
from structdamage.taxonomy import NAMES, SURFACES

# On average, at most
SHARD_BYTES = 256 << 20
SHARD_ROWS = 10_000
ROW_GROUP_BYTES = 32 << 20  # the Hub's viewer fails on large row groups
_PARALLEL_SHARDS = 4  # even from a small source, so that they are written and streamed in parallel
_WRITING_CODE = ("dataset", "harmonize/shards", "imaging", "taxonomy.py")


class PlannedShard(NamedTuple):
    shard: Shard  # its path is only the stem, since the rest comes from the file's checksum
    key: str  # of all that decides its bytes
    rows: list[Row]
    image_ids: list[int]
    values: bytes  # every column but the pictures, as JSON lines


class _Kind(NamedTuple):
    """What the rows of one shard have in common."""

    sources: tuple[str, ...]
    split: str
    tasks: tuple[str, ...]


def plan_shards(rows: list[Row], inputs: Inputs) -> Iterator[PlannedShard]:
    by_kind = defaultdict(list)
    for row in rows:
        by_kind[row.sources, row.split, _tasks(row)].append(row)
    for kind, alike in sorted(by_kind.items()):
        # In order of a hash, so that a stream does not give one class after the other.
        numbered = [(image_id(row.record.id), row) for row in alike]
        numbered.sort(key=lambda entry: entry[0])
        # By ranges of that hash, so that one more row changes only one shard.
        count = _shard_count(alike)
        for _, in_range in groupby(numbered, key=lambda entry: entry[0] * count >> IMAGE_ID_BITS):
            yield _plan(_Kind(*kind), list(in_range), inputs)


def _tasks(row: Row) -> tuple[str, ...]:
    """The views that can use a row. Stock recipes would clip a 16-bit picture to white."""
    if row.labels is None or DEEP in row.record.flags:
        return ()
    needed = {
        "surface": row.surface,
        "damage": row.labels.damaged,
        "detection": row.labels.boxes,
        "segmentation": row.labels.mask,
        BALANCED: row.balanced or None,
    }
    return tuple(task for task, value in needed.items() if value is not None)


def _shard_count(rows: list[Row]) -> int:
    size_bytes = sum(row.record.size_bytes for row in rows)
    return max(
        math.ceil(size_bytes / SHARD_BYTES),
        math.ceil(len(rows) / SHARD_ROWS),
        min(_PARALLEL_SHARDS, size_bytes // ROW_GROUP_BYTES),
    )


def _plan(kind: _Kind, numbered: list[tuple[int, Row]], inputs: Inputs) -> PlannedShard:
    source = inputs.sources[kind.sources[0]]
    columns = Columns([inputs.sources[name] for name in kind.sources], inputs.records)
    rows = [row for _, row in numbered]
    lines = [columns.of(row, number) for number, row in numbered]
    values = msgspec.json.Encoder().encode_lines(lines)

    all_labels = [row.labels for row in rows if row.labels]
    surfaces = Counter(row.surface for row in rows if row.surface is not None)
    types = Counter(class_id for labels in all_labels for class_id in labels.types)
    drawn = {box.category for labels in all_labels for box in labels.boxes or ()}
    drawn.update(class_id for labels in all_labels for class_id in labels.mask_classes)
    shard = Shard(
        path=f"data/{source.config}/{kind.split}/{_label(source.name)}",
        config=source.config,
        split=kind.split,
        sources=kind.sources,
        terms=columns.terms,
        tasks=kind.tasks,
        rows=len(rows),
        surfaces={SURFACES[surface]: count for surface, count in sorted(surfaces.items())},
        damage_types={NAMES[class_id]: count for class_id, count in sorted(types.items())},
        classes=tuple(NAMES[class_id] for class_id in sorted(drawn)),
    )
    image_ids = [number for number, _ in numbered]
    pictures = [(row.record.sha256, row.labels and row.labels.mask) for row in rows]
    key = digest(shard.path, hashlib.sha256(values).digest(), pictures, code_digest(*_WRITING_CODE))
    return PlannedShard(shard=shard, key=key, rows=rows, image_ids=image_ids, values=values)


def _label(source: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", source.lower())[:40].strip("-") or "source"
