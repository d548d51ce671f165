"""The dataset's card and attribution file, generated from its description."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from structdamage.cards.attribution import hub_license, license_links
from structdamage.cards.bibtex import bibtex
from structdamage.cards.doubts import doubts
from structdamage.cards.missing_surfaces import balanced_rows, sources_by_surface
from structdamage.cards.render import front_matter, render
from structdamage.cards.split_tables import class_split_columns, split_columns
from structdamage.dataset.info import (
    ATTRIBUTION,
    CARD,
    INFO,
    Info,
    Shard,
    restricted_rows,
    rows_by_split,
    source_names,
)
from structdamage.dataset.schema import task_view_features
from structdamage.dataset.source import DEFAULT_CONFIG
from structdamage.dataset.views import TASK_COLUMNS
from structdamage.licenses.terms import OBLIGATIONS, Terms, combine
from structdamage.storage import digest
from structdamage.taxonomy import CLASSES, SURFACES


class ClassCounts(NamedTuple):
    """Rows for each surface, and for each damage class."""

    surfaces: Counter[str]
    damage_types: Counter[str]


class MixedTerms(NamedTuple):
    """Rows that hold pixels or annotations of other sources than their own."""

    source: str
    others: tuple[str, ...]
    terms: Terms
    rows: int


def write_descriptions(info: Info, folder: Path) -> None:
    (folder / INFO).write_bytes(info.encode())
    (folder / CARD).write_bytes(dataset_card(info).encode())
    (folder / ATTRIBUTION).write_bytes(attribution(info, info.shards).encode())


def attribution(info: Info, shards: list[Shard]) -> str:
    """The credits for these shards."""
    names = source_names(shards)
    sources = [info.sources[name] for name in sorted(names)]
    return render(
        "attribution.md",
        sources=sources,
        restricted_rows=restricted_rows(shards),
        doubts={name: doubts(info, name, credited=names) for name in names},
        bibtex=bibtex(sources),
        links=license_links,
        duties=OBLIGATIONS,
        has_mit=any("MIT" in source.terms.license.split(" AND ") for source in sources),
    )


def class_counts(shards: list[Shard]) -> ClassCounts:
    counts = ClassCounts(surfaces=Counter(), damage_types=Counter())
    for shard in shards:
        counts.surfaces.update(shard.surfaces)
        counts.damage_types.update(shard.damage_types)
    return counts


def mixed_terms(shards: list[Shard]) -> list[MixedTerms]:
    rows = Counter[tuple[tuple[str, ...], Terms]]()
    for shard in sorted(shards, key=lambda shard: shard.sources):
        if len(shard.sources) > 1:
            rows[shard.sources, shard.terms] += shard.rows
    return [
        MixedTerms(source=sources[0], others=sources[1:], terms=terms, rows=count)
        for (sources, terms), count in rows.items()
    ]


def all_doubts(info: Info) -> dict[str, list[str]]:
    """For each source that has files in the dataset, and a doubtful licence."""
    return {name: info.doubts(name) for name in info.tallies if info.doubts(name)}


def dataset_card(info: Info) -> str:
    if not info.shards:
        return _card_without_rows()
    terms = combine(shard.terms for shard in info.shards)
    body = render(
        "dataset_card.md",
        info=info,
        terms=terms,
        name=info.repository or "structdamage",
        rows=sum(shard.rows for shard in info.shards),
        configs={name: rows_by_split(shards) for name, shards in info.configs().items()},
        splits=split_columns(info),
        class_split_columns=class_split_columns(info),
        mixed_terms=mixed_terms(info.shards),
        doubts=all_doubts(info),
        relabelled={
            name: tally
            for name, tally in info.tallies.items()
            if tally.corrections or tally.by_model
        },
        task_columns=TASK_COLUMNS,
        sources=[source for name, source in info.sources.items() if name in info.tallies],
        surfaces=SURFACES,
        balanced=balanced_rows(info),
        suppliers=sources_by_surface(),
        classes=CLASSES,
        class_counts=class_counts(info.shards),
        sources_by_surface=_sources_by_surface(info.shards),
    )
    return front_matter(_metadata(info, terms)) + body


def _card_without_rows() -> str:
    # Without a config, `datasets` would take any Parquet file for rows, even the manifest.
    config = {"config_name": DEFAULT_CONFIG, "data_files": "no-rows-at-present.parquet"}
    metadata = {"pretty_name": "StructDamage", "viewer": False, "configs": [config]}
    return front_matter(metadata) + render("empty_card.md")


def _sources_by_surface(shards: list[Shard]) -> dict[str, Counter[str]]:
    """For each surface, the rows that each source gives it."""
    rows: dict[str, Counter[str]] = defaultdict(Counter)
    for shard in shards:
        for surface, count in shard.surfaces.items():
            rows[surface][shard.pixel_source] += count
    return rows


def _metadata(info: Info, terms: Terms) -> dict[str, Any]:
    """What the Hub and `datasets` read."""
    configs = info.configs()
    default_config = next(iter(configs), None)
    repository = f"datasets/{info.repository}" if info.repository else ""
    tags = ["cracks", "structural-damage"]
    if info.synthetic:
        tags.append("synthetic")
    metadata = {
        "pretty_name": "StructDamage (synthetic demo)" if info.synthetic else "StructDamage",
        **hub_license(terms, ATTRIBUTION, repository),
        "task_categories": ["image-classification", "object-detection", "image-segmentation"],
        "tags": tags,
        "configs": [
            _config(name, shards, is_default=name == default_config)
            for name, shards in configs.items()
        ],
        # No row counts here: `datasets` would check them against a user's `filters=` and fail.
        "dataset_info": [
            {"config_name": name, "features": task_view_features()}
            for name in configs
            if name in TASK_COLUMNS
        ],
    }
    return _without_empty_values(metadata)


def _config(name: str, shards: list[Shard], *, is_default: bool) -> dict[str, Any]:
    paths_by_split = {}
    for split in rows_by_split(shards):
        paths_by_split[split] = [shard.path for shard in shards if shard.split == split]
    config = {
        "config_name": name,
        "default": is_default,
        # `datasets` keys its cache on this YAML, not on the files, and would serve stale rows.
        "description": f"content {digest(paths_by_split)}",
        "columns": list(TASK_COLUMNS.get(name, ())),
        "data_files": [{"split": split, "path": paths} for split, paths in paths_by_split.items()],
    }
    return _without_empty_values(config)


def _without_empty_values(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value}
