"""Scan a source, or reuse what the cache knows of it."""

import os
from pathlib import Path

import msgspec

from structdamage.builders.declarations import SETTINGS_FILE
from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import disk_files, is_image
from structdamage.builders.inventory import Inventory
from structdamage.builders.read import read_source
from structdamage.builders.sample import Sample
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.harmonize.records import LeftOut
from structdamage.harmonize.scanning.exclusion import EXCLUDED, excluded_paths, names_the_file
from structdamage.harmonize.scanning.scan import Scan, ScanTask, run_scan
from structdamage.matching.batches import batches
from structdamage.storage import Cache, code_version, digest
from structdamage.workers import Workers

# Stating a licence or a credit does not call for a new scan.
_NEED_NO_SCAN = (
    "license",
    "attribution",
    "notice",
    "evidence",
    "conflicts",
    "permission",
    "commercial_use",
    "redistributable",
    "exclude",
    "split",
    "config",
    "mm_per_px",
)


class Snapshot(msgspec.Struct):
    """One source as it was scanned."""

    key: str  # of its files, its settings and our code
    code: str
    declared: Source
    source: Source  # with what the files say of labels
    excluded: dict[str, str]  # path -> the pattern that matches it
    scans: list[str]
    packs: list[str]
    left_out: list[LeftOut]
    advice: list[str]

    @property
    def name(self) -> str:
        return f"{self.key}.source"

    def files(self) -> list[str]:
        return [self.name, *self.scans, *self.packs]


def stored(name: str, cache: Cache) -> Snapshot | None:
    """The cached snapshot, if this code made it and all its files are still there."""
    snapshot = cache.load(name, Snapshot)
    if not snapshot or snapshot.code != code_version():
        return None
    if not all((cache.folder / file).exists() for file in snapshot.files()):
        return None
    return snapshot


def take(folder: Path, source: Source, cache: Cache, workers: Workers) -> Snapshot:
    found = [(path, ref) for path, ref in disk_files(folder) if path.lower() != SETTINGS_FILE]
    listing = [(path, str(ref) if isinstance(ref, BadInput) else ref) for path, ref in found]
    key = digest(listing, source, code_version(), os.fsencode(cache.folder))
    snapshot = stored(f"{key}.source", cache)
    if snapshot:
        return snapshot

    spool = Spool(cache.folder)
    inventory = read_source(source, found, spool)
    excluded = _excluded(inventory, found)
    samples, left_out = _to_scan(inventory, excluded)
    tasks = _scan(inventory.source, samples, cache, workers)
    packs = sorted(spool.used)
    if source.tile:
        packs += [task.pack.name for task in tasks]
    snapshot = Snapshot(
        key=key,
        code=code_version(),
        declared=source,
        source=inventory.source,
        excluded=excluded,
        scans=[task.result.name for task in tasks],
        packs=packs,
        left_out=left_out,
        advice=inventory.advice,
    )
    cache.save(snapshot.name, snapshot)
    return snapshot


def restated(snapshot: Snapshot, source: Source, cache: Cache) -> Snapshot | None:
    """The snapshot under new settings, without its files; None if they call for a new scan."""
    if _scan_rules(source) != _scan_rules(snapshot.declared):
        return None
    scans = filter(None, (cache.load(name, Scan) for name in snapshot.scans))
    paths = [record.path for scan in scans for record in scan.records]
    paths += [file.path for file in snapshot.left_out if file.is_image]
    settings = {key: getattr(source, key) for key in _NEED_NO_SCAN}
    snapshot = msgspec.structs.replace(
        snapshot,
        key=digest(snapshot.key, source),
        declared=source,
        source=msgspec.structs.replace(snapshot.source, **settings),
        excluded=excluded_paths(source.exclude, {path: path for path in paths}),
    )
    cache.save(snapshot.name, snapshot)
    return snapshot


def _excluded(inventory: Inventory, found: list[tuple[str, FileRef | BadInput]]) -> dict[str, str]:
    if not inventory.source.exclude:
        return {}
    disk_paths = {ref: path for path, ref in found if isinstance(ref, FileRef)}
    on_disk = {
        path: disk_paths.get(sample.image, path) for path, sample in inventory.samples.items()
    }
    return excluded_paths(inventory.source.exclude, on_disk)


def _to_scan(inventory: Inventory, excluded: dict[str, str]) -> tuple[list[Sample], list[LeftOut]]:
    """The samples to scan, and all other files. A withdrawn one is scanned, to find its copies."""
    left_out = [
        LeftOut(path=path, is_image=_was_picture(path, fault), reason=str(fault))
        for path, fault in inventory.skipped.items()
    ]
    samples = []
    for path, sample in inventory.samples.items():
        if path in excluded and not names_the_file(excluded[path], path):
            left_out.append(LeftOut(path=path, is_image=True, reason=EXCLUDED))
        else:
            samples.append(sample)
    return samples, left_out


def _scan(source: Source, samples: list[Sample], cache: Cache, workers: Workers) -> list[ScanTask]:
    """Returns all tasks, having run those whose results were not cached."""
    sample_batches = batches(samples, lambda sample: (sample.image.size_bytes, sample.path))
    tasks = [_task(source, batch, cache) for batch in sample_batches]
    workers.map(
        run_scan,
        [task for task in tasks if not task.is_done()],
        f"Scanning {source.name}",
        on_crash=lambda task: _after_crash(task, workers),
    )
    return tasks


def _was_picture(path: str, problem: BadInput) -> bool:
    return is_image(path) and problem.code in ("outside-layout", "name-taken", "unreadable")


def _task(source: Source, samples: list[Sample], cache: Cache) -> ScanTask:
    key = digest(samples, _scan_rules(source), code_version(), os.fsencode(cache.folder))
    return ScanTask(source, samples, cache.folder / f"{key}.scan")


def _scan_rules(source: Source) -> Source:
    blank = Source(name=source.name)
    return msgspec.structs.replace(source, **{key: getattr(blank, key) for key in _NEED_NO_SCAN})


def _after_crash(task: ScanTask, workers: Workers) -> None:
    """Find the files that take a decoder down, and scan the rest without them."""
    cache = Cache(task.result.parent)
    singles = [_task(task.source, [sample], cache) for sample in task.samples]
    crashed: list[str] = []
    workers.map(
        run_scan,
        singles,
        "Finding a bad file",
        on_crash=lambda single: crashed.append(single.samples[0].path),
    )
    rest = [sample for sample in task.samples if sample.path not in crashed]
    partial = ScanTask(task.source, rest, task.result.with_suffix(".rest"))
    workers.map(run_scan, [partial], "Scanning")
    scan = cache.load(partial.result.name, Scan)
    assert scan
    reason = "decoder-crash: reading it kills the process, or takes all memory; save it again"
    scan.rejected += [LeftOut(path=path, is_image=True, reason=reason) for path in crashed]
    cache.save(task.result.name, scan)
