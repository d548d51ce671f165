"""The part of a dataset that may be sent, as files that tell nothing of the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from structdamage.cards.dataset_card import write_descriptions
from structdamage.dataset.info import ATTRIBUTION, CARD, FINGERPRINTS, INFO, MANIFEST, Info, Shard
from structdamage.dataset.manifest import Entry, conflicting_columns, tally, write_manifest
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import Source
from structdamage.dataset.tables import string_array, write_parquet
from structdamage.storage import digest

# The other settings can hold file names and private addresses.
_PUBLIC_SETTINGS = (
    *(
        "name",
        "origin",
        "publisher",
        "contains",
        "synthetic",
        "title",
        "attribution",
        "citation",
        "country",
    ),
    *("device", "license", "evidence", "conflicts", "notice", "permission", "commercial_use"),
    *("redistributable", "established", "config"),
)


class Part:
    """Some shards of a dataset, with the manifest entries that may go with them."""

    def __init__(self, dataset: Dataset, shards: list[Shard], with_restricted: bool) -> None:
        self.dataset, self.shards = dataset, shards
        paths, sources = {shard.path for shard in shards}, dataset.info.sources
        nameable = {
            n for n, source in sources.items() if with_restricted or source.terms.redistributable
        }
        entries = msgspec.convert(dataset.manifest().to_pylist(), list[Entry])
        kept = {entry.id: entry for entry in entries if entry.shard in paths}
        copies = defaultdict(list)
        self.hidden: dict[str, set[str]] = defaultdict(set)  # by shard: ids that must not appear
        for entry in entries:
            if survivor := kept.get(entry.duplicate_of or ""):
                if entry.source in nameable:
                    copies[survivor.id].append(entry)
                else:
                    self.hidden[str(survivor.shard)].add(entry.id)
        for entry in kept.values():
            entry.conflicts = conflicting_columns(copy.conflicts for copy in copies[entry.id])
        self.ids = list(kept)
        self.entries = [*kept.values(), *(copy for own in copies.values() for copy in own)]

    def scrub(self, folder: Path) -> dict[str, Path]:
        """The file of each shard, written anew in `folder` where `duplicates` names a hidden row."""
        files, renamed = {}, {}
        for index, shard in enumerate(self.shards):
            path, file = shard.path, self.dataset.file(shard.path)
            if hidden := self.hidden.get(path):
                path = renamed[path] = (
                    f"{path.rpartition('-')[0]}-{digest(path, sorted(hidden))}.parquet"
                )
                original, file = self.dataset.parquet(shard.path), folder / path
                groups = map(original.read_row_group, range(original.num_row_groups))
                write_parquet(file, original.schema_arrow, (_without(t, hidden) for t in groups))
                self.shards[index] = msgspec.structs.replace(
                    shard, path=path, size_bytes=file.stat().st_size
                )
            files[path] = file
        for entry in self.entries:
            entry.shard = renamed.get(entry.shard or "", entry.shard)
        return files

    def fingerprints(self) -> Iterator[pa.Table]:
        file, ids = self.dataset.parquet(FINGERPRINTS), string_array(self.ids)
        for table in map(file.read_row_group, range(file.num_row_groups)):
            if len(own := table.filter(pc.is_in(table["id"], ids))):
                yield own


def _without(table: pa.Table, hidden: set[str]) -> pa.Table:
    at = table.schema.get_field_index("duplicates")
    names = [[name for name in row if name not in hidden] for row in table[at].to_pylist()]
    return table.set_column(at, table.field(at), pa.array(names, table.field(at).type))


def describe(
    parts: list[Part], withheld: Counter[str], repository: str, folder: Path
) -> dict[str, Path]:
    """Write the card, manifest and fingerprints of the parts together. The first is the local one."""
    local = parts[0].dataset.info
    entries = sorted(
        (entry for part in parts for entry in part.entries), key=lambda entry: entry.id
    )
    shards = sorted(
        (shard for part in parts for shard in part.shards), key=lambda shard: shard.path
    )
    tallies = tally(entries)
    known: dict[str, Source] = {}
    leaks = []
    for part in reversed(parts):
        named = {entry.source for entry in part.entries} | {
            n for s in part.shards for n in s.sources
        }
        known = part.dataset.info.sources | known | {n: part.dataset.info.sources[n] for n in named}
        leaks += [
            leak
            for leak in part.dataset.info.leaks
            if leak.source in {s.sources[0] for s in part.shards}
        ]
    # Even the name of a user's own restricted source is nobody else's business.
    withheld = Counter({n: rows for n, rows in withheld.items() if known[n].origin != "user"})
    names = sorted({*tallies, *withheld, *(name for shard in shards for name in shard.sources)})
    info = Info(
        libraries=local.libraries,
        splits="official"
        if any(p.dataset.info.splits == "official" for p in parts if p.shards)
        else "grouped",
        sources={name: _public(known[name]) for name in names},
        tallies=dict(sorted(tallies.items())),
        leaks=sorted(leaks, key=lambda leak: (leak.source, leak.split)),
        shards=shards,
        withheld=dict(sorted(withheld.items())),
        repository=repository,
    )
    write_descriptions(info, folder)
    write_manifest(folder / MANIFEST, entries)
    schema = parts[0].dataset.parquet(FINGERPRINTS).schema_arrow
    write_parquet(folder / FINGERPRINTS, schema, (t for part in parts for t in part.fingerprints()))
    return {name: folder / name for name in (CARD, ATTRIBUTION, INFO, MANIFEST, FINGERPRINTS)}


def _public(source: Source) -> Source:
    return Source(
        **{key: getattr(source, key) for key in _PUBLIC_SETTINGS}, group_basis=source.grouping
    )
