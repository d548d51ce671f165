"""Load the scans of all sources as one list of records."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from structdamage.builders.files.reference import on_disk
from structdamage.builders.files.spool import Members, Spool
from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import Info, Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import Source
from structdamage.errors import BadInput, UserError
from structdamage.harmonize import last_build
from structdamage.harmonize.annotations.coverage import complete_labels
from structdamage.harmonize.records import LeftOut, Record
from structdamage.harmonize.scanning import exclusion
from structdamage.harmonize.scanning.advice import advise
from structdamage.harmonize.scanning.choice import dropping
from structdamage.harmonize.scanning.scan import Scan
from structdamage.harmonize.scanning.snapshots import Snapshot
from structdamage.harmonize.workspace import Workspace
from structdamage.matching.fingerprint import SIDE
from structdamage.storage import Cache


@dataclass
class Inputs:
    sources: dict[str, Source]
    records: list[Record]  # sorted by id
    signatures: np.ndarray  # one for each record
    left_out: dict[str, list[LeftOut]]
    named: dict[int, str]  # the records that `exclude` matches, with the pattern
    idle_patterns: list[tuple[str, str]]  # each source's patterns that match no file
    advice: list[str]


class _Loaded(NamedTuple):
    name: str
    scans: list[Scan]
    left_out: list[LeftOut]
    named: dict[str, str]  # by id
    idle_patterns: list[str]
    advice: list[str]


def load_inputs(snapshots: list[Snapshot], kept: list[str], workspace: Workspace) -> Inputs:
    """`kept` names the sources that were not read from `raw` this time."""
    loaded = [_load_source(snapshot, workspace) for snapshot in snapshots]
    advice = [text for source in loaded for text in source.advice]
    records, signatures = _sorted_by_id([scan for source in loaded for scan in source.scans])
    if not records:
        raise UserError("\n".join(["There is no usable image to build from.", *advice]))
    pattern_of = {row_id: pattern for source in loaded for row_id, pattern in source.named.items()}
    named = {}
    if pattern_of:
        named = {n: pattern_of[each.id] for n, each in enumerate(records) if each.id in pattern_of}
    if kept:
        _use_stored_copies([record for record in records if record.source in kept], workspace)
    return Inputs(
        sources={snapshot.source.name: snapshot.source for snapshot in snapshots},
        records=records,
        signatures=signatures,
        left_out={source.name: source.left_out for source in loaded},
        named=named,
        idle_patterns=[(each.name, pattern) for each in loaded for pattern in each.idle_patterns],
        advice=advice,
    )


def _load_source(snapshot: Snapshot, workspace: Workspace) -> _Loaded:
    source = snapshot.source
    scans = [_load_scan(name, workspace.cache) for name in snapshot.scans]
    files = snapshot.left_out + [file for scan in scans for file in scan.rejected]
    records = sorted((each for scan in scans for each in scan.records), key=lambda each: each.path)
    excluded = _excluded_parts(snapshot, records)
    named = {f"{source.name}/{path}": pattern for path, pattern in excluded.items()}
    if excluded:
        records = [record for record in records if record.path not in excluded]
        for file in files:
            if file.path in excluded:
                file.reason = exclusion.EXCLUDED
    complete_labels(records, source)

    notes = [*snapshot.advice, *advise(source, records, files)]
    notes += exclusion.advice_on(source.exclude, excluded)
    if not records:
        if not excluded:
            _refuse_to_drop(source.name, notes, workspace.earlier)
        notes.append("no usable image was found.")
    return _Loaded(
        name=source.name,
        scans=scans,
        left_out=sorted(files, key=lambda file: file.path),
        named=named,
        idle_patterns=[each for each in source.exclude if each not in excluded.values()],
        advice=[f"{source.name}: {note}" for note in notes],
    )


def _excluded_parts(snapshot: Snapshot, records: list[Record]) -> dict[str, str]:
    """Tiles exist only after the scan, so they are matched now: by their photo's name or their own."""
    excluded = dict(snapshot.excluded)
    if snapshot.source.tile and snapshot.source.exclude:
        for record in records:
            photo = record.path.rpartition("#")[0]
            if photo in snapshot.excluded:
                excluded[record.path] = snapshot.excluded[photo]
        of_tiles = tuple(pattern for pattern in snapshot.source.exclude if "#x=" in pattern)
        excluded |= exclusion.excluded_paths(of_tiles, {each.path: each.path for each in records})
    return excluded


def original_files(folder: DatasetFolder, ids: set[str]) -> Iterator[tuple[str, bytes]]:
    """The raw files of these ids, as far as the cache knows them and they are still there."""
    sources = {name.partition("/")[0] for name in ids}
    for record in _cached_records(Cache(folder.cache), sources):
        if record.id in ids and _is_unchanged(record):
            yield record.id, record.image.read()


def _cached_records(cache: Cache, sources: set[str]) -> Iterator[Record]:
    for source, file in last_build.load(cache).snapshots.items():
        snapshot = cache.load(file, Snapshot) if source in sources else None
        if not snapshot:
            continue
        for name in snapshot.scans:
            scan = cache.load(name, Scan)
            if scan:
                yield from scan.records


def _load_scan(name: str, cache: Cache) -> Scan:
    scan = cache.load(name, Scan)
    if scan is None:
        (cache.folder / name).unlink(missing_ok=True)
        raise UserError(f"{cache.folder / name} was damaged, and is now gone. Build again.")
    return scan


def _refuse_to_drop(source: str, notes: list[str], earlier: Info | None) -> None:
    if earlier and any(source in shard.sources for shard in earlier.shards):
        why = " ".join(["no usable image was found.", *notes])
        raise dropping(source, why.rstrip("."))


def _sorted_by_id(scans: list[Scan]) -> tuple[list[Record], np.ndarray]:
    records = [record for scan in scans for record in scan.records]
    ids = [record.id for record in records]
    order = sorted(range(len(records)), key=ids.__getitem__)
    new_places = np.argsort(order)
    signatures = np.empty((len(records), SIDE, SIDE), np.int8)
    start = 0
    for scan in scans:
        end = start + len(scan.records)
        block = np.frombuffer(scan.signatures, np.int8).reshape(-1, SIDE, SIDE)
        signatures[new_places[start:end]] = block
        start = end
    return [records[index] for index in order], signatures


def _use_stored_copies(records: list[Record], workspace: Workspace) -> None:
    """Where the files of a kept source have gone or changed, read its pictures from the dataset."""
    is_intact: dict[bytes, bool] = {}  # one member speaks for its archive; writing checks them all
    lost = {}
    for record in records:
        container = record.image.container
        if container not in is_intact:
            is_intact[container] = _is_unchanged(record)
        if not is_intact[container]:
            lost[record.id] = record

    dataset = Dataset(workspace.folder.root)
    spool = Spool(workspace.cache.folder)
    sources = {record.source for record in lost.values()}
    for shard in dataset.info.shards:
        if shard.sources[0] not in sources:
            continue
        stored = spool.unpack(on_disk(dataset.file(shard.path)), partial(_images, dataset, shard))
        for name in stored.keys() & lost.keys():
            lost[name].image = stored[name]
            lost[name].is_stored = True
    workspace.cached_in_use |= spool.used


def _images(dataset: Dataset, shard: Shard) -> Members:
    for row in dataset.rows([shard], "id", "image"):
        yield row["id"], [row["image"]["bytes"]]


def _is_unchanged(record: Record) -> bool:
    file = record.image
    try:
        if file.zip_method is not None or not file.stamp:
            return hashlib.sha256(file.read()).hexdigest() == record.sha256
        return on_disk(os.fsdecode(file.container)) == file
    except (OSError, BadInput):
        return False
