"""The files that describe a pushed dataset, and tell nothing of what was withheld from it."""

from collections import Counter, defaultdict
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from structdamage.cards.dataset_card import write_descriptions
from structdamage.cards.doubts import without_counts
from structdamage.dataset.info import (
    ATTRIBUTION,
    CARD,
    FINGERPRINTS,
    INFO,
    LINKS,
    MANIFEST,
    Info,
    Shard,
    SplitMode,
    Suspicion,
    Tally,
    Tracing,
    source_names,
)
from structdamage.dataset.manifest import Entry, StoredLink, tally, write_links, write_manifest
from structdamage.dataset.source import Source
from structdamage.dataset.tables import write_parquet
from structdamage.publish import recount
from structdamage.publish.excerpt import Excerpt

T = TypeVar("T")
# The other settings can hold file names and private addresses.
_PUBLIC_SETTINGS = (
    "name",
    "origin",
    "publisher",
    "contains",
    "synthetic",
    "title",
    "attribution",
    "citation",
    "country",
    "device",
    "license",
    "evidence",
    "conflicts",
    "notice",
    "permission",
    "commercial_use",
    "redistributable",
    "established",
    "config",
)


class _Suspicions(NamedTuple):
    counted: list[Suspicion]
    uncounted: dict[str, list[str]]  # by source: warnings whose traced rows are all withheld


class Release:
    """What a repository holds after a push: the `local` rows, and those that stay on the Hub."""

    def __init__(self, repository: str, local: Excerpt, withheld_rows: Counter[str]) -> None:
        self._repository = repository
        self._local = local
        self._staying: list[Excerpt] = []
        self._withheld_rows = withheld_rows  # by source

    def keep(self, staying: Excerpt, withheld_rows: Counter[str]) -> None:
        """Add what stays of an earlier revision, with the rows that were withheld from that."""
        self._staying.append(staying)
        self._withheld_rows = self._withheld_rows | withheld_rows

    @property
    def shards(self) -> list[Shard]:
        shards = chain.from_iterable(excerpt.shards for excerpt in self._excerpts)
        return sorted(shards, key=lambda shard: shard.path)

    @property
    def entries(self) -> list[Entry]:
        entries = chain.from_iterable(excerpt.entries for excerpt in self._excerpts)
        return sorted(entries, key=lambda entry: entry.id)

    def describe(self, folder: Path) -> dict[str, Path]:
        """Write the card, manifest and the other top files into `folder`, and return them by name."""
        entries = self.entries
        write_descriptions(self._info(tally(entries)), folder)
        write_manifest(folder / MANIFEST, entries)
        schema = self._local.dataset.parquet(FINGERPRINTS).schema_arrow
        fingerprints = chain.from_iterable(excerpt.fingerprints() for excerpt in self._excerpts)
        write_parquet(folder / FINGERPRINTS, schema, fingerprints)
        write_links(folder / LINKS, self._links(entries))
        names = (CARD, ATTRIBUTION, INFO, MANIFEST, FINGERPRINTS, LINKS)
        return {name: folder / name for name in names}

    def describe_as_empty(self, folder: Path) -> dict[str, Path]:
        """Like `describe`, for a repository that has only some of its first shards."""
        nothing = Excerpt(self._local.dataset, [], with_restricted=False)
        folder.mkdir()
        return Release(self._repository, nothing, Counter()).describe(folder)

    @property
    def _excerpts(self) -> list[Excerpt]:
        return [self._local, *self._staying]

    def _links(self, entries: list[Entry]) -> list[StoredLink]:
        """A link between a config that is sent and one that stays may be known to both builds."""
        by_pair: dict[tuple[str, ...], StoredLink] = {}
        for excerpt in self._excerpts:
            for link in excerpt.links_among(entries):
                by_pair.setdefault(tuple(sorted((link.first_id, link.second_id))), link)
        return [by_pair[pair] for pair in sorted(by_pair)]

    def _info(self, tallies: dict[str, Tally]) -> Info:
        shards = self.shards
        declarations = self._declarations()
        # Even the name of a user's own restricted source is nobody else's business.
        withheld_rows = {
            name: rows
            for name, rows in sorted(self._withheld_rows.items())
            if declarations[name].origin != "user"
        }
        names = sorted({*tallies, *withheld_rows, *source_names(shards)})
        suspicions = self._suspicions()
        sources = {
            name: _public(declarations[name], doubts=suspicions.uncounted.get(name, []))
            for name in names
        }
        leaks = chain.from_iterable(map(recount.leaks, self._excerpts))
        class_splits = chain.from_iterable(map(recount.class_splits, self._excerpts))
        return Info(
            libraries=self._local.dataset.info.libraries,
            splits=self._split_mode(),
            sources=sources,
            tallies=dict(sorted(tallies.items())),
            leaks=sorted(leaks, key=lambda leak: (leak.source, leak.split)),
            shards=shards,
            tracing=self._tracing(),
            class_splits=sorted(class_splits, key=lambda entry: entry.source),
            hint_limits=self._hint_limits(),
            suspicions=suspicions.counted,
            withheld=withheld_rows,
            repository=self._repository,
        )

    def _suspicions(self) -> _Suspicions:
        counted: dict[tuple[str, str], Suspicion] = {}
        uncounted = defaultdict(list)
        for excerpt in self._excerpts:
            for suspicion in recount.suspicions(excerpt):
                if suspicion.traced:
                    counted.setdefault((suspicion.source, suspicion.origin), suspicion)
                else:
                    warning = without_counts(suspicion, excerpt.dataset.info)
                    uncounted[suspicion.source].append(warning)
        return _Suspicions(counted=[counted[key] for key in sorted(counted)], uncounted=uncounted)

    def _tracing(self) -> Tracing | None:
        """None if any part was not traced, since the card must then warn of it."""
        methods = set()
        depths: dict[str, int] = {}
        for excerpt in self._excerpts:
            if not excerpt.shards:
                continue
            tracing = excerpt.dataset.info.tracing
            if tracing is None:
                return None
            methods.update(tracing.method.split("+"))
            depths |= _of_own_sources(tracing.depths, excerpt)
        # Several methods make a name that is no build's, so the next one traces anew.
        return Tracing(method="+".join(sorted(methods)), depths=dict(sorted(depths.items())))

    def _hint_limits(self) -> dict[str, float]:
        limits: dict[str, float] = {}
        for excerpt in self._excerpts:
            limits |= _of_own_sources(excerpt.dataset.info.hint_limits, excerpt)
        return dict(sorted(limits.items()))

    def _declarations(self) -> dict[str, Source]:
        """A source's local declaration replaces that on the Hub only if some of it is sent.

        One with new terms has done so already, in the excerpt of what stays.
        """
        local_sources = self._local.dataset.info.sources
        declarations = dict(local_sources)
        for excerpt in self._staying:
            declarations.update(excerpt.sources)
        for name in self._local.source_names():
            declarations[name] = local_sources[name]
        return declarations

    def _split_mode(self) -> SplitMode:
        """Official if any of it is, since the card must then warn of leaks."""
        modes = {excerpt.dataset.info.splits for excerpt in self._excerpts if excerpt.shards}
        return "official" if "official" in modes else "grouped"


def _of_own_sources(by_source: dict[str, T], excerpt: Excerpt) -> dict[str, T]:
    names = excerpt.pixel_sources()
    return {name: value for name, value in by_source.items() if name in names}


def _public(source: Source, *, doubts: list[str]) -> Source:
    settings = {key: getattr(source, key) for key in _PUBLIC_SETTINGS}
    settings["conflicts"] = tuple(dict.fromkeys([*source.conflicts, *doubts]))
    return Source(**settings, group_basis=source.grouping)
