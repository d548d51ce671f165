"""Which of the paper's nine classes the balanced subset lacks, and where to get them."""

from structdamage.builders.declarations import sources
from structdamage.dataset.info import Info
from structdamage.dataset.source import DEFAULT_CONFIG, Source
from structdamage.dataset.views import BALANCED
from structdamage.taxonomy import SURFACES


def balanced_rows(info: Info) -> dict[str, int]:
    """For each of the nine surfaces."""
    shards = info.configs().get(BALANCED, [])
    return {name: sum(shard.surfaces.get(name, 0) for shard in shards) for name in SURFACES}


def sources_by_surface() -> dict[str, list[Source]]:
    """Those of the catalogue that the default config takes."""
    by_surface: dict[str, list[Source]] = {name: [] for name in SURFACES}
    for source in sources():
        stated = source.surface.values() if isinstance(source.surface, dict) else [source.surface]
        if source.config == DEFAULT_CONFIG:
            for name in set(SURFACES) & {*stated, *source.labels.values()}:
                by_surface[name].append(source)
    return by_surface
