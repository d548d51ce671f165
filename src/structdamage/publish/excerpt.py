"""Some shards of a dataset, with nothing in or beside them that tells of the other rows."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from structdamage.dataset.info import FINGERPRINTS, Shard, source_names
from structdamage.dataset.manifest import Entry, StoredLink, conflicting_columns
from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import string_array, write_parquet
from structdamage.storage import digest


class Excerpt:
    """Some shards of a dataset, with the manifest entries that may go with them.

    Those are the entries of the shards' rows and of the copies that were merged into them.
    Unless `with_restricted`, a copy from a source that may not be shared is hidden.
    """

    def __init__(self, dataset: Dataset, shards: list[Shard], *, with_restricted: bool) -> None:
        self.dataset = dataset
        self.shards = shards
        self.stored_shards = shards  # as the dataset has them, even after `scrub`
        paths = {shard.path for shard in shards}
        nameable_sources = {
            name
            for name, source in dataset.info.sources.items()
            if with_restricted or source.terms.redistributable
        }
        manifest = msgspec.convert(dataset.manifest().to_pylist(), list[Entry])
        survivors = {entry.id: entry for entry in manifest if entry.shard in paths}

        copies_by_survivor: dict[str, list[Entry]] = defaultdict(list)
        self._hidden_ids_by_shard: dict[str, set[str]] = defaultdict(set)
        for entry in manifest:
            if entry.duplicate_of not in survivors:
                continue
            survivor = survivors[entry.duplicate_of]
            if entry.source in nameable_sources:
                copies_by_survivor[survivor.id].append(entry)
            else:
                self._hidden_ids_by_shard[str(survivor.shard)].add(entry.id)

        self._row_ids = list(survivors)
        self.entries: list[Entry] = []
        for survivor in survivors.values():
            copies = copies_by_survivor[survivor.id]
            # Worked out anew, or a conflict would betray a hidden copy.
            survivor.conflicts = conflicting_columns(copy.conflicts for copy in copies)
            self.entries += [survivor, *copies]

        included_ids = {entry.id for entry in self.entries}
        pictures = [entry for entry in manifest if entry.shard or entry.duplicate_of]
        # What the dataset's description says of these counts pictures that are not here.
        self.partial_sources = {entry.source for entry in pictures if entry.id not in included_ids}
        self._sha256_of = {entry.id: entry.source_sha256 for entry in pictures}

    def pixel_sources(self) -> set[str]:
        return {shard.pixel_source for shard in self.shards}

    def source_names(self) -> set[str]:
        """Every source that its shards or entries name."""
        return source_names(self.shards) | {entry.source for entry in self.entries}

    def links_among(self, entries: list[Entry]) -> list[StoredLink]:
        """The dataset's links between these rows, which may be of other excerpts too."""
        # A row of another build may have the same id and another picture.
        row_ids = {
            entry.id
            for entry in entries
            if entry.shard and self._sha256_of.get(entry.id) == entry.source_sha256
        }
        links = self.dataset.links()
        return [link for link in links if link.first_id in row_ids and link.second_id in row_ids]

    def fingerprints(self) -> Iterator[pa.Table]:
        file = self.dataset.parquet(FINGERPRINTS)
        row_ids = string_array(self._row_ids)
        for group in range(file.num_row_groups):
            table = file.read_row_group(group)
            included = table.filter(pc.is_in(table["id"], row_ids))
            if included.num_rows:
                yield included

    def scrub(self, folder: Path) -> dict[str, Path]:
        """The file of each shard, written anew in `folder` where `duplicates` names a hidden row.

        Such a shard gets a new path, which `shards` and `entries` hold from then on.
        """
        files = {}
        current: dict[str, Shard] = {}  # by the path in the dataset
        for shard in self.shards:
            hidden_ids = self._hidden_ids_by_shard.get(shard.path)
            if hidden_ids:
                rewritten = self._rewrite(shard, hidden_ids, folder)
                current[shard.path] = rewritten
                files[rewritten.path] = folder / rewritten.path
            else:
                current[shard.path] = shard
                files[shard.path] = self.dataset.file(shard.path)
        self.shards = list(current.values())
        for entry in self.entries:
            if entry.shard in current:
                entry.shard = current[entry.shard].path
        return files

    def _rewrite(self, shard: Shard, hidden_ids: set[str], folder: Path) -> Shard:
        # A shard's name tells its content, so it needs a new digest.
        without_digest = shard.path.rpartition("-")[0]
        path = f"{without_digest}-{digest(shard.path, sorted(hidden_ids))}.parquet"
        original = self.dataset.parquet(shard.path)
        row_groups = (
            _without_duplicates(original.read_row_group(group), hidden_ids)
            for group in range(original.num_row_groups)
        )
        file = folder / path
        write_parquet(file, original.schema_arrow, row_groups)
        return msgspec.structs.replace(shard, path=path, size_bytes=file.stat().st_size)


def _without_duplicates(table: pa.Table, hidden_ids: set[str]) -> pa.Table:
    """The table without these ids in its `duplicates` column."""
    index = table.schema.get_field_index("duplicates")
    field = table.field(index)
    visible = []
    for copy_ids in table[index].to_pylist():
        visible.append([copy_id for copy_id in copy_ids if copy_id not in hidden_ids])
    return table.set_column(index, field, pa.array(visible, field.type))
