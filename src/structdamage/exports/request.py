"""The rows and classes that the user asks for."""

from collections.abc import Sequence
from typing import Self

import msgspec

from structdamage.builders.vocabulary import target_named
from structdamage.dataset.info import Info, Shard
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import check_use
from structdamage.taxonomy import BACKGROUND, IDS, NAMES, SURFACES, split_at_commas

_KNOWN = (*(name for name in NAMES if IDS[name] != BACKGROUND), *SURFACES)


class Request(msgspec.Struct, kw_only=True):
    configs: tuple[str, ...]
    sources: tuple[str, ...]
    class_ids: tuple[int, ...]
    surface_ids: tuple[int, ...]
    use: str | None

    @classmethod
    def parse(
        cls,
        *,
        configs: Sequence[str],
        sources: Sequence[str],
        classes: Sequence[str],
        use: str | None,
    ) -> Self:
        check_use(use)
        names = dict.fromkeys(map(_class_named, split_at_commas(_as_tuple(classes))))
        if classes and not names:
            raise UserError("--classes names no class.")
        class_ids = tuple(IDS[name] for name in names if name in IDS)
        surface_ids = tuple(SURFACES.index(name) for name in names if name in SURFACES)
        if class_ids and surface_ids:
            raise UserError("--classes takes either surfaces or damage classes, not both.")
        return cls(
            configs=_as_tuple(configs),
            sources=_as_tuple(sources),
            class_ids=class_ids,
            surface_ids=surface_ids,
            use=use,
        )

    def shards(self, info: Info) -> list[Shard]:
        """A source is found in whichever config it is, unless configs are named."""
        if not self.sources:
            return info.select(self.configs)
        names = self._source_names(info)
        within = info.select(self.configs) if self.configs else info.shards
        selected = [shard for shard in within if shard.pixel_source in names]
        for name in names:
            if not any(shard.pixel_source == name for shard in selected):
                place = f"--config {' or '.join(self.configs)}" if self.configs else "this dataset"
                raise UserError(f"The source {name!r} has no rows in {place}. Leave it out.")
        return selected

    def _source_names(self, info: Info) -> list[str]:
        names: list[str] = []
        for entry in self.sources:  # a folder's name may hold a comma
            names += [entry] if entry in info.sources else map(str.strip, entry.split(","))
        for name in names:
            if name not in info.sources:
                raise UserError(
                    f"The dataset has no source {name!r}. {suggest(name, info.sources)}"
                )
        return names


def _as_tuple(names: Sequence[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _class_named(typed: str) -> str:
    name = target_named(typed)
    if name not in _KNOWN:
        raise UserError(f"There is no class {typed!r}. {suggest(typed, _KNOWN)}")
    return name
