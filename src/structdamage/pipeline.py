"""The main job: raw folders in, one dataset out."""

import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from structdamage.builders.declarations import declared
from structdamage.builders.files.spool import Spool
from structdamage.cards.dataset_card import write_descriptions
from structdamage.dataset import manifest
from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import (
    ATTRIBUTION,
    CARD,
    FINGERPRINTS,
    INFO,
    MANIFEST,
    Info,
    Leak,
    SplitMode,
    Tally,
    rows_by_split,
)
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.harmonize import accounting
from structdamage.harmonize.scanning import inputs, snapshots
from structdamage.harmonize.scanning.snapshots import LAST_BUILD, LastBuild, Snapshot
from structdamage.harmonize.shards import plan_shards, write_shard
from structdamage.harmonize.splitting.arrange import arrange
from structdamage.harmonize.splitting.groups import RELATED
from structdamage.matching.duplicates import Verdicts, find_copies
from structdamage.storage import Cache, Location, code_version, digest, libraries
from structdamage.workers import Workers, no_collection


class BuildResult(msgspec.Struct):
    out: str
    sources: dict[str, Tally]
    configs: dict[str, dict[str, int]]  # rows in each split
    leaks: list[Leak]
    moved: dict[str, tuple[str, str]]  # id -> its earlier and its new split
    advice: list[str]
    synthetic: bool


def build(
    names: Sequence[str] = (),
    *,
    raw: Location = "raw",
    out: Location = "structdamage",
    splits: SplitMode | None = None,
    resplit: bool = False,
    remove: Sequence[str] = (),
    workers: int | None = None,
    scheduler: str | None = None,
) -> BuildResult:
    """Build every folder in `raw` or, given names, refresh those and keep the rest.

    `splits` is "grouped" for a new dataset, and otherwise what it was. Raises `UserError`.
    """
    names, remove = ([each] if isinstance(each, str) else each for each in (names, remove))
    if splits not in (None, "grouped", "official"):
        raise UserError(f"--splits is grouped or official, not {splits!r}.")
    raw_folder, folder = Path(raw), DatasetFolder(Path(out).absolute())
    _refuse_nesting(raw_folder, folder.root)
    inputs.choose(names, remove, raw_folder, folder.info())  # fail before making any folder
    with folder.claimed(), no_collection(), Workers(workers, scheduler) as pool:
        earlier, cache = folder.info(), Cache(folder.cache)
        fresh, kept = inputs.choose(names, remove, raw_folder, earlier)
        sources = {name: declared(raw_folder / name) for name in fresh}
        last = cache.load(LAST_BUILD, LastBuild) or LastBuild({}, "", [])
        taken = {n: inputs.keep(n, last.snapshots.get(n), raw_folder, cache, pool) for n in kept}
        taken |= {n: snapshots.take(raw_folder / n, sources[n], cache, pool) for n in fresh}
        mode = splits or (earlier.splits if earlier else "grouped")
        resplit = resplit or not earlier or earlier.splits != mode
        scanned = {name: snapshot.name for name, snapshot in sorted(taken.items())}
        moved: dict[str, tuple[str, str]] = {}
        if (
            earlier
            and not resplit
            and (last.snapshots, last.state) == (scanned, _state(folder, earlier))
        ):
            info, advice = earlier, last.advice
        else:
            info, advice, moved, used = _assemble(taken, kept, mode, resplit, folder, pool)
            cache.save(LAST_BUILD, LastBuild(scanned, _state(folder, info), advice))
            folder.sweep(info, {LAST_BUILD, *used})
    if loose := inputs.loose_files(raw_folder):
        advice = [*advice, f"{raw_folder / loose[0]} was not read. Move it into a source's folder."]
    configs = {name: rows_by_split(shards) for name, shards in info.configs().items()}
    return BuildResult(
        os.fspath(out), info.tallies, configs, info.leaks, moved, advice, info.synthetic
    )


def _refuse_nesting(raw: Path, out: Path) -> None:
    places = [raw, *(raw / name for name in inputs.folders_in(raw))]  # a source may be a link
    if any(out.resolve().is_relative_to(place.resolve()) for place in places):
        raise UserError(
            f"--out {out} is inside --raw {raw}, which is only ever read. Choose another."
        )


def _state(folder: DatasetFolder, info: Info) -> str:
    """Changes when any file of the dataset does."""
    names = [
        INFO,
        CARD,
        ATTRIBUTION,
        MANIFEST,
        FINGERPRINTS,
        *(shard.path for shard in info.shards),
    ]
    paths = [folder.root / name for name in names]
    return digest([(s.st_size, s.st_mtime_ns) for s in (p.stat() for p in paths if p.exists())])


def _assemble(
    taken: dict[str, Snapshot],
    kept: list[str],
    mode: SplitMode,
    resplit: bool,
    folder: DatasetFolder,
    pool: Workers,
) -> tuple[Info, list[str], dict[str, tuple[str, str]], set[str]]:
    """Returns the new description, advice, the rows that changed split and the cache files used."""
    cache, spool, earlier = Cache(folder.cache), Spool(folder.cache), folder.info()
    records, signatures, left_out, notes = inputs.load([taken[n] for n in sorted(taken)], cache)
    advice = [f"{name}: {text}" for name, texts in notes.items() for text in texts]
    filled = {record.source for record in records}
    for name in sorted(taken.keys() - filled):
        if earlier and name in earlier.sources and any(name in s.sources for s in earlier.shards):
            raise inputs.dropping(
                name, " ".join(["no usable image was found.", *notes[name]]).rstrip(".")
            )
        advice.append(f"{name}: no usable image was found.")
    if not records:
        raise UserError("\n".join(["There is no usable image to build from.", *advice]))
    if kept:
        inputs.use_stored_copies(
            (r for r in records if r.source in kept), Dataset(folder.root), spool
        )

    verdicts_name = f"{code_version()}.verdicts"
    copies = find_copies(records, signatures, pool, RELATED, cache.load(verdicts_name, Verdicts))
    cache.save(verdicts_name, copies.verdicts)
    before: list[str | None] = [None] * len(records)
    if not resplit:
        if not folder.file(MANIFEST).exists():
            raise UserError(
                f"{folder.file(MANIFEST)}, which holds the splits, is missing. Restore it, or use --resplit."
            )
        before = accounting.earlier_splits(folder.file(MANIFEST), records)
    sources = {name: taken[name].source for name in sorted(taken)}
    rows, leaks, moved = arrange(records, copies, sources, mode, before)

    sizes = {shard.path: shard.size_bytes for shard in earlier.shards} if earlier else {}
    shards, tasks, entries = [], [], list[manifest.Entry]()
    for shard, own, task in plan_shards(rows, records, sources, folder.root):
        shards.append(shard)
        entries += (
            entry for row in own for entry in accounting.row_entries(row, records, shard.path)
        )
        size = task.path.stat().st_size if task.path.exists() else None
        if size is None or size != sizes.get(shard.path, size):
            tasks.append(task)
    pool.map(write_shard, sorted(tasks, key=lambda task: -task.size), "Writing shards")
    del tasks
    ids = {entry.id for entry in entries}
    for name, files in left_out.items():
        entries += accounting.left_out_entries(name, files, ids)
    entries.sort(key=lambda entry: entry.id)
    shards = [
        msgspec.structs.replace(s, size_bytes=(folder.root / s.path).stat().st_size) for s in shards
    ]
    tallies = dict.fromkeys(sources, Tally()) | manifest.tally(entries)
    info = Info(
        libraries=libraries(),
        splits=mode,
        sources=sources,
        tallies=tallies,
        leaks=leaks,
        shards=shards,
    )
    with folder.commit() as staged:
        manifest.write_manifest(staged / MANIFEST, entries)
        at = [row.index for row in rows]
        manifest.write_fingerprints(
            staged / FINGERPRINTS, [records[i].id for i in at], signatures, at
        )
        write_descriptions(info, staged)
    used = {verdicts_name, *spool.used, *(name for s in taken.values() for name in s.files())}
    return info, advice, moved, used
