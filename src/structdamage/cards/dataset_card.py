"""The dataset's card and attribution file, generated from its description."""

from collections import Counter
from pathlib import Path
from typing import Any

from structdamage.cards.attribution import bibtex, hub_license, license_links
from structdamage.cards.render import front_matter, render
from structdamage.dataset.info import ATTRIBUTION, CARD, INFO, Info, Shard, rows_by_split
from structdamage.dataset.schema import yaml_features
from structdamage.dataset.source import Source
from structdamage.dataset.views import SPLITS, TASK_COLUMNS
from structdamage.licenses.terms import OBLIGATIONS, combine
from structdamage.storage import digest
from structdamage.taxonomy import CLASSES, SURFACES


def write_descriptions(info: Info, folder: Path) -> None:
    (folder / INFO).write_bytes(info.encode())
    (folder / CARD).write_bytes(dataset_card(info).encode())
    (folder / ATTRIBUTION).write_bytes(attribution(credited(info, info.shards)).encode())


def credited(info: Info, shards: list[Shard]) -> list[Source]:
    return [info.sources[name] for name in sorted({n for shard in shards for n in shard.sources})]


def attribution(sources: list[Source]) -> str:
    return render(
        "attribution.md",
        sources=sources,
        bibtex=bibtex(sources),
        links=license_links,
        duties=OBLIGATIONS,
        has_mit=any("MIT" in source.terms.license.split(" AND ") for source in sources),
    )


def class_counts(shards: list[Shard]) -> tuple[Counter[str], Counter[str]]:
    """Rows for each surface, and for each damage class."""
    surfaces, types = Counter[str](), Counter[str]()
    for shard in shards:
        surfaces.update(shard.surfaces)
        types.update(shard.damage_types)
    return surfaces, types


def dataset_card(info: Info) -> str:
    configs, (surfaces, types) = info.configs(), class_counts(info.shards)
    terms = combine(shard.terms for shard in info.shards)
    metadata = {
        "pretty_name": "StructDamage (synthetic demo)" if info.synthetic else "StructDamage",
        **hub_license(terms, ATTRIBUTION, info.repository and f"datasets/{info.repository}"),
        "task_categories": ["image-classification", "object-detection", "image-segmentation"],
        "tags": ["cracks", "structural-damage", *["synthetic"] * info.synthetic],
        "configs": [
            _config(name, shards, name == next(iter(configs))) for name, shards in configs.items()
        ],
        # No row counts here: `datasets` would check them against a user's `filters=` and fail.
        "dataset_info": [
            {"config_name": name, "features": yaml_features(TASK_COLUMNS[name], as_rgb=True)}
            for name in configs
            if name in TASK_COLUMNS
        ],
    }
    by_source: dict[str, Counter[str]] = {}
    for shard in info.shards:
        for surface, count in shard.surfaces.items():
            by_source.setdefault(surface, Counter())[shard.sources[0]] += count
    return front_matter({key: value for key, value in metadata.items() if value}) + render(
        "dataset_card.md",
        info=info,
        terms=terms,
        name=info.repository or "structdamage",
        rows=sum(shard.rows for shard in info.shards),
        configs={name: rows_by_split(shards) for name, shards in configs.items()},
        splits=SPLITS,
        task_columns=TASK_COLUMNS,
        sources=[source for name, source in info.sources.items() if name in info.tallies],
        surfaces=[(name, surfaces[name], by_source.get(name, Counter())) for name in SURFACES],
        classes=[
            (index, entry, types[entry.name])
            for index, entry in enumerate(CLASSES)
            if types[entry.name]
        ],
    )


def _config(name: str, shards: list[Shard], is_default: bool) -> dict[str, Any]:
    files = {split: [s.path for s in shards if s.split == split] for split in rows_by_split(shards)}
    config = {
        "config_name": name,
        "default": is_default,
        # `datasets` keys its cache on this YAML, not on the files, and would serve stale rows.
        "description": f"content {digest(files)}",
        "columns": list(TASK_COLUMNS.get(name, ())),
        "data_files": [{"split": split, "path": paths} for split, paths in files.items()],
    }
    return {key: value for key, value in config.items() if value}
