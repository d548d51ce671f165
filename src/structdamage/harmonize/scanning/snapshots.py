"""Scan a source, or reuse what the cache knows of it."""

import os
from pathlib import Path

import msgspec

from structdamage.builders.declarations import SETTINGS_FILE
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import disk_files, globs, is_image
from structdamage.builders.read import read_source
from structdamage.builders.sample import Sample
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.harmonize.records import LeftOut
from structdamage.harmonize.scanning.scan import Scan, ScanTask, run_scan
from structdamage.matching.batches import batches
from structdamage.storage import Cache, code_version, digest
from structdamage.workers import Workers

LAST_BUILD = "last-build"


class LastBuild(msgspec.Struct):
    snapshots: dict[str, str]
    state: str  # of the files that it left
    advice: list[str]


class Snapshot(msgspec.Struct):
    """One source as it was scanned."""

    key: str  # of its files, its settings and our code
    code: str
    source: Source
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
    snapshot = cache.load(name, Snapshot)
    if snapshot and snapshot.code == code_version():
        return snapshot if all((cache.folder / n).exists() for n in snapshot.files()) else None
    return None


def take(folder: Path, source: Source, cache: Cache, workers: Workers) -> Snapshot:
    found = [(path, ref) for path, ref in disk_files(folder) if path != SETTINGS_FILE]
    listing = [(path, str(ref) if isinstance(ref, BadInput) else ref) for path, ref in found]
    key = digest(listing, source, code_version(), os.fsencode(cache.folder))
    if snapshot := stored(f"{key}.source", cache):
        return snapshot
    spool = Spool(cache.folder)
    inventory = read_source(source, found, spool)
    source, advice = inventory.source, inventory.advice
    left_out = [
        LeftOut(p, _was_picture(p, fault), str(fault)) for p, fault in inventory.skipped.items()
    ]
    samples, excluded = [], globs(source.exclude)
    for sample in inventory.samples.values():
        if source.exclude and (
            excluded.match(sample.path) or excluded.match(sample.path.partition("#")[0])
        ):
            left_out.append(LeftOut(sample.path, True, f"excluded: by {SETTINGS_FILE}"))
        else:
            samples.append(sample)
    tasks = [
        _task(source, batch, cache)
        for batch in batches(samples, lambda s: (s.image.size_bytes, s.path))
    ]
    waiting = [task for task in tasks if not all(path.exists() for path in _results(task))]
    workers.map(
        run_scan, waiting, f"Scanning {source.name}", lambda task: _after_crash(task, workers)
    )
    packs = [*sorted(spool.used), *(path.name for task in tasks for path in _results(task)[1:])]
    scans = [task.result.name for task in tasks]
    snapshot = Snapshot(key, code_version(), source, scans, packs, left_out, advice)
    cache.save(snapshot.name, snapshot)
    return snapshot


def _was_picture(path: str, problem: BadInput) -> bool:
    return is_image(path) and problem.code in ("outside-layout", "name-taken", "unreadable")


def _task(source: Source, samples: list[Sample], cache: Cache) -> ScanTask:
    # Stating a licence or a credit does not call for a new scan.
    rules = msgspec.structs.replace(
        source,
        license="",
        attribution="",
        evidence="",
        conflicts=(),
        permission="",
        exclude=(),
        commercial_use=None,
        redistributable=None,
        split=None,
        config="",
        mm_per_px=None,
    )
    key = digest(samples, rules, code_version(), os.fsencode(cache.folder))
    return ScanTask(source, samples, cache.folder / f"{key}.scan")


def _results(task: ScanTask) -> list[Path]:
    return [task.result, *[task.result.with_suffix(".pack")] * bool(task.source.tile)]


def _after_crash(task: ScanTask, workers: Workers) -> None:
    """Find the files that take a decoder down, and scan the rest without them."""
    cache = Cache(task.result.parent)
    singles = [_task(task.source, [sample], cache) for sample in task.samples]
    crashed: list[str] = []
    workers.map(
        run_scan, singles, "Finding a bad file", lambda t: crashed.append(t.samples[0].path)
    )
    rest = [sample for sample in task.samples if sample.path not in crashed]
    partial = ScanTask(task.source, rest, task.result.with_suffix(".rest"))
    workers.map(run_scan, [partial], "Scanning")
    scan = cache.load(partial.result.name, Scan)
    assert scan
    reason = "decoder-crash: reading it kills the process, or takes all memory; save it again"
    scan.rejected += [LeftOut(path, True, reason) for path in crashed]
    cache.save(task.result.name, scan)
