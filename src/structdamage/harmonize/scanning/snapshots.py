"""Scan a source, or reuse what the cache knows of it."""

import os
from pathlib import Path

import msgspec

from structdamage.builders.declarations import SETTINGS_FILE
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import disk_files, globs, is_image
from structdamage.builders.inventory import Inventory
from structdamage.builders.read import read_source
from structdamage.builders.sample import Sample
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.harmonize.records import LeftOut
from structdamage.harmonize.scanning.scan import Scan, ScanTask, run_scan
from structdamage.matching.batches import batches
from structdamage.storage import Cache, code_version, digest
from structdamage.workers import Workers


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
    """The cached snapshot, if this code made it and all its files are still there."""
    snapshot = cache.load(name, Snapshot)
    if not snapshot or snapshot.code != code_version():
        return None
    if not all((cache.folder / file).exists() for file in snapshot.files()):
        return None
    return snapshot


def take(folder: Path, source: Source, cache: Cache, workers: Workers) -> Snapshot:
    found = [(path, ref) for path, ref in disk_files(folder) if path != SETTINGS_FILE]
    listing = [(path, str(ref) if isinstance(ref, BadInput) else ref) for path, ref in found]
    key = digest(listing, source, code_version(), os.fsencode(cache.folder))
    snapshot = stored(f"{key}.source", cache)
    if snapshot:
        return snapshot

    spool = Spool(cache.folder)
    inventory = read_source(source, found, spool)
    source = inventory.source  # readers add what the files say of labels
    samples, left_out = _without_excluded(inventory)
    tasks = _scan(source, samples, cache, workers)
    packs = sorted(spool.used)
    if source.tile:
        packs += [task.pack.name for task in tasks]
    snapshot = Snapshot(
        key=key,
        code=code_version(),
        source=source,
        scans=[task.result.name for task in tasks],
        packs=packs,
        left_out=left_out,
        advice=inventory.advice,
    )
    cache.save(snapshot.name, snapshot)
    return snapshot


def _without_excluded(inventory: Inventory) -> tuple[list[Sample], list[LeftOut]]:
    """The samples to scan, and all other files."""
    left_out = [
        LeftOut(path=path, is_image=_was_picture(path, fault), reason=str(fault))
        for path, fault in inventory.skipped.items()
    ]
    if not inventory.source.exclude:
        return list(inventory.samples.values()), left_out
    excluded = globs(inventory.source.exclude)
    samples = []
    for sample in inventory.samples.values():
        whole_file = sample.path.partition("#")[0]
        if excluded.match(sample.path) or excluded.match(whole_file):
            reason = f"excluded: by {SETTINGS_FILE}"
            left_out.append(LeftOut(path=sample.path, is_image=True, reason=reason))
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
