"""Which pictures on the Hub must go, by what the local dataset says of them.

It judges every config, since one that a push leaves alone may still hold a picture that was
withdrawn since. It takes down only on evidence: a picture or a source that the local dataset does
not know may be from another build.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from structdamage.builders.files.walk import globs
from structdamage.dataset.content import content_key, part_of_file
from structdamage.dataset.info import Shard
from structdamage.dataset.manifest import TURNED_AWAY, Entry
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import Source
from structdamage.harmonize.withdrawn_file import WITHDRAWN, read_withdrawn
from structdamage.licenses.terms import UNKNOWN, Terms, combine
from structdamage.matching.links import WITHIN

_TILE = "#x="


class LocalPictures:
    """What the local dataset holds, and what it has turned away."""

    def __init__(self, dataset: Dataset) -> None:
        self.sources = dataset.info.sources
        self.built_sources: set[str] = set()  # those that it has found any picture of
        self._rejected_ids: set[str] = set()
        self._withdrawn: dict[str, set[str]] = defaultdict(set)  # the sources, by picture
        self._exclude_rules = {
            name: globs(source.exclude) for name, source in self.sources.items() if source.exclude
        }
        self._terms: dict[str, dict[str, Terms]] = defaultdict(dict)  # by content, then by source

        entries = dataset.entries()
        shard_terms = {shard.path: shard.terms for shard in dataset.info.shards}
        row_terms = {entry.id: shard_terms[entry.shard] for entry in entries if entry.shard}
        for entry in entries:
            if entry.is_picture:
                terms = row_terms[entry.duplicate_of or entry.id]
                self._terms[content_of(entry)][entry.source] = terms
                self.built_sources.add(entry.source)
            elif entry.status == "rejected" and str(entry.reason).startswith(TURNED_AWAY):
                self._add_rejected(entry)
        if dataset.folder:
            self._add_remembered(dataset.folder.file(WITHDRAWN))

    def _add_remembered(self, path: Path) -> None:
        """A withdrawn file that was deleted since has no entry in the manifest."""
        for name, source in self.sources.items():
            for entry in read_withdrawn(path, set(source.exclude)):
                self._withdrawn[_without_tile(entry.content)].add(name)

    def _add_rejected(self, entry: Entry) -> None:
        """A file without a hash was only skipped with its folder, and takes nothing along."""
        self.built_sources.add(entry.source)
        name = f"{entry.source}/{entry.source_path}"  # its id may have a mark to make it unique
        self._rejected_ids.add(name)
        if entry.source_sha256:
            picture = _without_tile(content_key(name, entry.source_sha256))
            self._withdrawn[picture].add(entry.source)

    def holds(self, entry: Entry) -> bool:
        """Whether the same source still has this content, under any name."""
        return entry.source in self._terms.get(content_of(entry), {})

    def terms(self, entry: Entry) -> Terms | None:
        """Those of this content now, if it is in its source or has moved from there to another."""
        by_source = self._terms.get(content_of(entry))
        if not by_source or entry.source not in self.built_sources:
            return None
        return by_source.get(entry.source) or combine(by_source.values())

    def rejects_name(self, entry: Entry) -> bool:
        """`exclude` is asked too, since a file that was deleted as well has no entry any more."""
        paths = _path_and_wholes(entry.source_path)
        rule = self._exclude_rules.get(entry.source)
        if rule and any(map(rule.match, paths)):
            return True
        return any(f"{entry.source}/{path}" in self._rejected_ids for path in paths)

    def withdrawn_by(self, entry: Entry) -> set[str]:
        """The sources that have withdrawn this content, unless its own source still holds it."""
        if self.holds(entry):
            return set()
        return self._withdrawn.get(_without_tile(content_of(entry)), set())


class TakeDown:
    """The `ids` of the `earlier` revision's rows and merged copies that may not stay on the Hub."""

    def __init__(
        self,
        earlier: Dataset,
        local: LocalPictures,
        *,
        remove: Sequence[str],
        is_private: bool,
        include_restricted: bool,
    ) -> None:
        self._earlier = earlier
        self._local = local
        self._remove = set(remove)
        self._is_private = is_private
        self._include_restricted = include_restricted
        self.sources = self._current_declarations()
        self.pictures = [entry for entry in earlier.entries() if entry.is_picture]
        self.ids = {*self._by_terms(), *self._by_rejection()}

    def shards_with_rows_left(self) -> list[Shard]:
        paths = {entry.shard for entry in self.pictures if entry.id not in self.ids}
        return [shard for shard in self._earlier.info.shards if shard.path in paths]

    def copies_in_other_sources(self) -> list[str]:
        """Ids that have a withdrawn picture's bytes, but stay: a source speaks only for its own."""
        staying = [entry for entry in self.pictures if entry.id not in self.ids]
        return [entry.id for entry in staying if self._local.withdrawn_by(entry)]

    def count_gone(self, entries: list[Entry]) -> int:
        """How many pictures a revision with these entries lacks. A new name alone is no loss."""
        ids = {entry.id for entry in entries}
        contents = {(entry.source, content_of(entry)) for entry in entries}
        gone_ids = self.ids - ids
        return sum(
            entry.id in gone_ids or (entry.source, content_of(entry)) not in contents
            for entry in self.pictures
        )

    def _current_declarations(self) -> dict[str, Source]:
        """The Hub's, but for sources whose terms have changed."""
        sources = dict(self._earlier.info.sources)
        for name in sources.keys() & self._local.sources.keys():
            local = self._local.sources[name]
            is_empty_folder = local.license == UNKNOWN and name not in self._local.built_sources
            if local.terms != sources[name].terms and not is_empty_folder:
                sources[name] = local
        return sources

    def _by_terms(self) -> Iterator[str]:
        shard_terms = {}  # of those that may stay
        for shard in self._earlier.info.shards:
            if self._may_stay(shard.sources):
                shard_terms[shard.path] = combine(
                    self.sources[name].terms for name in shard.sources
                )
        nameable = {name for name in self.sources if self._may_stay([name])}
        for entry in self.pictures:
            if entry.shard is None:
                if entry.source not in nameable:
                    yield entry.id
                continue
            terms = shard_terms.get(entry.shard)
            # A row may have been traced to a stricter source since, which its shard cannot state.
            if terms is None or _is_stricter(self._local.terms(entry), than=terms):
                yield entry.id

    def _may_stay(self, names: Sequence[str]) -> bool:
        """What was put into a private repository as restricted stays there."""
        if self._remove.intersection(names):
            return False
        if all(self.sources[name].terms.redistributable for name in names):
            return True
        declared = self._earlier.info.sources
        was_restricted = not all(declared[name].terms.redistributable for name in names)
        return self._is_private and (was_restricted or self._include_restricted)

    def _by_rejection(self) -> Iterator[str]:
        by_id = {entry.id: entry for entry in self.pictures}
        withdrawn = set()  # a row, and the source that withdraws what it shows
        for entry in self.pictures:
            is_withdrawn = entry.source in self._local.withdrawn_by(entry)
            if not is_withdrawn and not self._local.rejects_name(entry):
                continue
            yield entry.id
            row = by_id.get(entry.duplicate_of or entry.id, entry)
            if entry.source != row.source and "annotation-carried-over" in row.repairs:
                yield row.id  # that annotation may be this copy's
            if is_withdrawn:
                withdrawn.add((row.id, entry.source))
        if not withdrawn:
            return
        crops_of = defaultdict(list)
        for link in self._earlier.links():
            if link.first_share >= WITHIN:
                crops_of[link.second_id].append(link.first_id)
        for row_id, source in withdrawn:
            for row in (by_id[each] for each in (row_id, *crops_of[row_id])):
                # Of one that is still there, the build has had its say.
                if row.source == source and not self._local.holds(row):
                    yield row.id


def content_of(entry: Entry) -> str:
    return content_key(entry.id, str(entry.source_sha256))


def _without_tile(content: str) -> str:
    """The photo or frame that a tile is cut from. Tiles may have had another size on the Hub."""
    return content.partition(_TILE)[0]


def _path_and_wholes(path: str) -> list[str]:
    """A row's path, that of the frame it is cut from, and that of its file."""
    part = part_of_file(path)
    file = path.removesuffix(part)
    return [path, file + _without_tile(part), file]


def _is_stricter(terms: Terms | None, *, than: Terms) -> bool:
    """Whether it forbids or demands anything more. The licences' names do not matter."""
    if terms is None or terms == than:
        return False
    return msgspec.structs.replace(combine([terms, than]), license=than.license) != than
