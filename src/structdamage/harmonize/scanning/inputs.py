"""Decide which sources a build holds, and load their records."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structdamage.builders.declarations import catalogue_names, declared
from structdamage.builders.files.archives import ARCHIVE_SUFFIX
from structdamage.builders.files.reference import on_disk
from structdamage.builders.files.spool import Members, Spool
from structdamage.builders.files.walk import is_image
from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import Info, Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import BadInput, UserError, suggest
from structdamage.harmonize.annotations.coverage import complete_labels
from structdamage.harmonize.records import LeftOut, Record
from structdamage.harmonize.scanning import snapshots
from structdamage.harmonize.scanning.advice import advise
from structdamage.harmonize.scanning.scan import Scan
from structdamage.harmonize.scanning.snapshots import Snapshot
from structdamage.matching.fingerprint import SIDE
from structdamage.storage import Cache
from structdamage.workers import Workers


class Inputs(NamedTuple):
    records: list[Record]  # sorted by id
    signatures: np.ndarray
    left_out: dict[str, list[LeftOut]]
    advice: dict[str, list[str]]


def folders_in(raw: Path) -> list[str]:
    if not raw.is_dir():
        return []
    return sorted(
        p.name for p in raw.iterdir() if p.is_dir() and not p.name.startswith((".", "__"))
    )


def loose_files(raw: Path) -> list[str]:
    """Images and archives that were put in `raw` itself rather than in a source's folder."""
    names = sorted(os.listdir(raw)) if raw.is_dir() else []
    return [name for name in names if is_image(name) or ARCHIVE_SUFFIX.search(name)]


def choose(
    names: Sequence[str], remove: Sequence[str], raw: Path, earlier: Info | None
) -> tuple[list[str], list[str]]:
    """The sources to read from `raw`, and those to keep as they are."""
    tallies = earlier.tallies if earlier else {}
    present, built = folders_in(raw), [n for n, t in tallies.items() if t.kept or t.merged]
    for name in remove:
        if name not in {*built, *present}:
            raise UserError(
                f"--remove {name}: the dataset has no such source. {suggest(name, built)}"
            )
    for name in names:
        if name in catalogue_names() and name not in present:
            raise UserError(
                f"{raw / name} does not exist. Run `structdamage download {name}` first."
            )
        if name not in present:
            hint = suggest(name, sorted({*present, *catalogue_names()}))
            raise UserError(f"{raw / name} does not exist. {hint}")
    fresh = sorted(set(names or present) - set(remove))
    kept = sorted(set(built) - set(fresh) - set(remove))
    if kept and not names and not remove:
        raise dropping(kept[0], f"{raw} has no folder of that name")
    if not fresh and not kept:
        raise UserError(
            f"There is nothing to build in {raw}. Put each dataset in a folder of its own there,"
            f" such as {raw / 'my-photos'}, or name another place with --raw."
        )
    return fresh, kept


def dropping(name: str, why: str) -> UserError:
    return UserError(
        f"This build would drop the source {name}: {why}. Put it back, name only the sources to"
        f" refresh, or confirm with --remove {name}."
    )


def keep(name: str, stored: str | None, raw: Path, cache: Cache, workers: Workers) -> Snapshot:
    """A source that was not named: as last scanned or, without a usable cache, from `raw`."""
    if snapshot := stored and snapshots.stored(stored, cache):
        return snapshot
    if not (raw / name).is_dir():
        raise dropping(name, f"its scan is no longer cached, and {raw} has no folder of that name")
    return snapshots.take(raw / name, declared(raw / name), cache, workers)


def load(taken: Iterable[Snapshot], cache: Cache) -> Inputs:
    records: list[Record] = []
    blocks, left_out, advice = [], {}, {}
    for snapshot in taken:
        source, own, left = snapshot.source, [], list(snapshot.left_out)
        for name in snapshot.scans:
            if (scan := cache.load(name, Scan)) is None:
                (cache.folder / name).unlink(missing_ok=True)
                raise UserError(f"{cache.folder / name} was damaged, and is now gone. Build again.")
            own += scan.records
            left += scan.rejected
            blocks.append(scan.signatures)
        records += own
        own.sort(key=lambda record: record.path)
        complete_labels(own, source)
        left_out[source.name] = sorted(left, key=lambda file: file.path)
        advice[source.name] = [*snapshot.advice, *advise(source, own, left)]
    ids = [record.id for record in records]
    order = sorted(range(len(records)), key=ids.__getitem__)
    places, signatures = np.argsort(order), np.empty((len(records), SIDE, SIDE), np.int8)
    for block in blocks:
        values = np.frombuffer(block, np.int8).reshape(-1, SIDE, SIDE)
        signatures[places[: len(values)]], places = values, places[len(values) :]
    return Inputs([records[index] for index in order], signatures, left_out, advice)


def use_stored_copies(records: Iterable[Record], dataset: Dataset, spool: Spool) -> None:
    """Where the files of a kept source have gone or changed, read its pictures from the dataset."""
    intact: dict[bytes, bool] = {}  # one member speaks for its archive; writing checks them all
    lost = {}
    for record in records:
        if record.image.container not in intact:
            intact[record.image.container] = _is_unchanged(record)
        if not intact[record.image.container]:
            lost[record.id] = record
    sources = {record.source for record in lost.values()}
    for shard in dataset.info.shards:
        if shard.sources[0] in sources:

            def images(shard: Shard = shard) -> Members:
                return (
                    (r["id"], [r["image"]["bytes"]]) for r in dataset.rows([shard], "id", "image")
                )

            for name, ref in spool.unpack(on_disk(dataset.file(shard.path)), images).items():
                if name in lost:
                    lost[name].image, lost[name].is_stored = ref, True


def original_files(folder: DatasetFolder, ids: set[str]) -> Iterator[tuple[str, bytes]]:
    """The raw files of these ids, as far as the cache knows them and they are still there."""
    cache, names = Cache(folder.cache), {name.partition("/")[0] for name in ids}
    last = cache.load(snapshots.LAST_BUILD, snapshots.LastBuild)
    found = (
        cache.load(file, Snapshot)
        for n, file in (last.snapshots if last else {}).items()
        if n in names
    )
    for scan in (
        cache.load(name, Scan) for snapshot in filter(None, found) for name in snapshot.scans
    ):
        for record in scan.records if scan else ():
            if record.id in ids and _is_unchanged(record):
                yield record.id, record.image.read()


def _is_unchanged(record: Record) -> bool:
    ref = record.image
    try:
        if ref.zip_method is not None or not ref.stamp:
            return hashlib.sha256(ref.read()).hexdigest() == record.sha256
        return on_disk(os.fsdecode(ref.container)) == ref
    except (OSError, BadInput):
        return False
