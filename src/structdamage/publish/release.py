"""The files that describe a pushed dataset, and tell nothing of what was withheld from it."""

from collections import Counter
from itertools import chain
from pathlib import Path

from structdamage.cards.dataset_card import write_descriptions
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
    Tally,
    source_names,
)
from structdamage.dataset.manifest import tally, write_links, write_manifest
from structdamage.dataset.source import Source
from structdamage.dataset.tables import write_parquet
from structdamage.publish.excerpt import Excerpt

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

    def describe(self, folder: Path) -> dict[str, Path]:
        """Write the card, manifest and the other top files into `folder`, and return them by name."""
        entries = list(chain.from_iterable(excerpt.entries for excerpt in self._excerpts))
        entries.sort(key=lambda entry: entry.id)
        write_descriptions(self._info(tally(entries)), folder)
        write_manifest(folder / MANIFEST, entries)
        schema = self._local.dataset.parquet(FINGERPRINTS).schema_arrow
        fingerprints = chain.from_iterable(excerpt.fingerprints() for excerpt in self._excerpts)
        write_parquet(folder / FINGERPRINTS, schema, fingerprints)
        write_links(
            folder / LINKS, [link for excerpt in self._excerpts for link in excerpt.links()]
        )
        names = (CARD, ATTRIBUTION, INFO, MANIFEST, FINGERPRINTS, LINKS)
        return {name: folder / name for name in names}

    @property
    def _excerpts(self) -> list[Excerpt]:
        return [self._local, *self._staying]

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
        leaks = chain.from_iterable(excerpt.leaks() for excerpt in reversed(self._excerpts))
        return Info(
            libraries=self._local.dataset.info.libraries,
            splits=self._split_mode(),
            sources={name: _public(declarations[name]) for name in names},
            tallies=dict(sorted(tallies.items())),
            leaks=sorted(leaks, key=lambda leak: (leak.source, leak.split)),
            shards=shards,
            withheld=withheld_rows,
            repository=self._repository,
        )

    def _declarations(self) -> dict[str, Source]:
        """A source's local declaration replaces that on the Hub only if some of it is sent."""
        local_sources = self._local.dataset.info.sources
        declarations = dict(local_sources)
        for excerpt in self._staying:
            declarations.update(excerpt.dataset.info.sources)
        for name in self._local.source_names():
            declarations[name] = local_sources[name]
        return declarations

    def _split_mode(self) -> SplitMode:
        """Official if any of it is, since the card must then warn of leaks."""
        modes = {excerpt.dataset.info.splits for excerpt in self._excerpts if excerpt.shards}
        return "official" if "official" in modes else "grouped"


def _public(source: Source) -> Source:
    settings = {key: getattr(source, key) for key in _PUBLIC_SETTINGS}
    return Source(**settings, group_basis=source.grouping)
