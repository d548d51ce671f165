"""Manifest entries for rows and left-out files, and the splits that an earlier manifest recorded."""

from collections.abc import Iterator
from pathlib import Path

from structdamage.dataset.manifest import Entry, conflicting_columns
from structdamage.dataset.reader import open_parquet
from structdamage.dataset.views import LABELLED_SPLITS
from structdamage.harmonize.annotations.merge import Row
from structdamage.harmonize.records import LeftOut, Record


def row_entries(row: Row, records: list[Record], shard: str) -> Iterator[Entry]:
    conflicts, own = row.conflicts or {}, row.record
    columns = conflicting_columns(conflicts.values()) if conflicts else ()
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
