"""Pictures decoded once into plain files, which may be larger than memory."""

import io
import uuid
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from structdamage.caching import PIXELS, Lease, prune
from structdamage.dataset.reader import Dataset
from structdamage.models.hardware import processes
from structdamage.storage import Cache, digest, user_cache
from structdamage.train.examples import Example
from structdamage.train.packs import (
    Layout,
    PackIndex,
    PackToWrite,
    ShardToRead,
    packs_in,
    read_keys,
    write_pack,
)
from structdamage.train.rebuilds import explaining_a_rebuild
from structdamage.workers import Workers


class _ShardKeys(msgspec.Struct):
    """Kept, so that a shard is read for its keys only once."""

    modified_ns: int  # of its file; one that was damaged is restored under the same name
    keys: list[list[str]]  # by row group and row


class _Place(NamedTuple):
    pack: Path
    offset: int


class PixelCache:
    """The decoded rows of some examples. A subclass reads its own layout back.

    Once made, it needs nothing more of the dataset, and its files stay for as long as it lives.
    """

    def __init__(self, dataset: Dataset, examples: Iterable[Example], layout: Layout) -> None:
        examples = list(examples)
        self._folder = user_cache() / PIXELS
        self._layout = layout
        self._lease = Lease()
        self._keys: dict[str, list[list[str]]] = {}  # by shard path, row group and row
        self._places: dict[str, _Place] = {}  # by key
        # One process on each machine decodes, and the others then find the files.
        with processes().local_main_process_first(), explaining_a_rebuild(dataset):
            self._learn_keys(dataset, {example.shard.path for example in examples})
            by_key = {self._key(example): example for example in examples}
            self._find(set(by_key))
            self._decode(dataset, [by_key[key] for key in by_key if key not in self._places])

    def open(self, example: Example) -> io.FileIO:
        """Positioned at the example's first array."""
        place = self._places[self._key(example)]
        file = io.FileIO(place.pack)
        file.seek(place.offset)
        return file

    def _key(self, example: Example) -> str:
        return self._keys[example.shard.path][example.row_group][example.row]

    def _learn_keys(self, dataset: Dataset, shard_paths: set[str]) -> None:
        columns = self._layout.columns
        store = Cache(self._folder)
        names = {path: f"{digest(path, columns)}.rows" for path in sorted(shard_paths)}
        self._lease.hold(self._folder / name for name in names.values())
        unknown = {}
        for path, name in names.items():
            stored = store.load(name, _ShardKeys)
            if stored and not _has_changed(dataset, path, since=stored):
                self._keys[path] = stored.keys
            else:
                unknown[path] = ShardToRead(dataset.file(path), columns)
        modified_ns = [shard.file.stat().st_mtime_ns for shard in unknown.values()]
        with Workers() as pool:
            all_keys = pool.map(read_keys, list(unknown.values()), "Reading pictures")
        for path, stored in zip(unknown, map(_ShardKeys, modified_ns, all_keys)):
            store.save(names[path], stored)
            self._keys[path] = stored.keys

    def _find(self, keys: set[str]) -> None:
        """Takes the packs that hold any of these rows."""
        missing = set(keys)
        for pack, index in packs_in(self._folder, self._layout):
            if missing.isdisjoint(index.offsets):
                continue
            self._lease.hold([pack])  # before the check, or it could be pruned right after it
            if pack.is_file() and pack.stat().st_size == index.size_bytes:
                self._take(pack, index)
                missing.difference_update(index.offsets)

    def _decode(self, dataset: Dataset, examples: list[Example]) -> None:
        if not examples:
            return
        rows_by_row_group: dict[tuple[str, int], dict[str, int]] = defaultdict(dict)
        for example in examples:
            rows = rows_by_row_group[example.shard.path, example.row_group]
            rows[self._key(example)] = example.row
        method = self._layout.method
        packs = [
            PackToWrite(
                shard_file=dataset.file(shard_path),
                row_group=row_group,
                rows=rows,
                layout=self._layout,
                # A name of its own, since Windows cannot replace a file that another job reads.
                path=self._folder / f"{method}-{uuid.uuid4().hex}.pixels",
            )
            for (shard_path, row_group), rows in rows_by_row_group.items()
        ]
        self._lease.hold(pack.path for pack in packs)
        prune()  # which may make room on a full disk
        with Workers() as pool:
            for pack, index in zip(packs, pool.map(write_pack, packs, "Decoding pictures")):
                self._take(pack.path, index)
        prune()

    def _take(self, pack: Path, index: PackIndex) -> None:
        for key, offset in index.offsets.items():
            self._places[key] = _Place(pack, offset)


def _has_changed(dataset: Dataset, shard_path: str, *, since: _ShardKeys) -> bool:
    """Not if a rebuild has deleted the shard: what was read of it still holds."""
    if dataset.folder is None:
        return False
    file = dataset.folder.file(shard_path)
    return file.is_file() and file.stat().st_mtime_ns != since.modified_ns
