"""A model's description as it may be published: without the names of private sources.

Their terms, their counts of rows and their scores stay, since the card must say what the model was
made from and measured on.
"""

from typing import Any

from msgspec.structs import replace

from structdamage.models.info import Credit, ModelInfo, PrivateNames

_PRIVATE_DATASET = "a private repository"
_PRIVATE_DOUBT = "A doubt about its licence is on record. Ask the model's publisher."


class _Aliases:
    """Numbers private names as they come up, so that the others cannot even be counted."""

    def __init__(self, private: tuple[str, ...], kind: str) -> None:
        self._private = private
        self._kind = kind
        self.given: dict[str, str] = {}

    def __call__(self, name: str) -> str:
        if name not in self._private:
            return name
        return self.given.setdefault(name, f"{self._kind} {len(self.given) + 1}")


def public_info(info: ModelInfo) -> ModelInfo:
    source = _Aliases(info.private.sources, "private source")
    config = _Aliases(info.private.configs, "private config")
    public = replace(
        info,
        credits=[_public_credit(credit, source) for credit in info.credits],
        configs=[config(name) for name in info.configs],
        held_out=[source(name) for name in info.held_out],
        class_rows={source(name): rows for name, rows in info.class_rows.items()},
        results=_renamed(_renamed(info.results, "per_source", source), "alarms_per_source", source),
    )
    public.private = PrivateNames(
        sources=tuple(source.given.values()), configs=tuple(config.given.values())
    )
    if info.private.dataset and info.dataset_repository:
        public.dataset = _PRIVATE_DATASET
        public.dataset_repository = ""
    return _without_untrained_labels(public)


def _public_credit(credit: Credit, source: _Aliases) -> Credit:
    name = source(credit.name)
    contains = tuple(map(source, credit.contains))
    if credit.name not in source.given:
        return replace(credit, contains=contains)
    must_credit = "credit" in credit.terms.obligations
    return Credit(
        name=name,
        attribution=credit.attribution if must_credit else "Not disclosed",
        terms=credit.terms,
        rows=credit.rows,
        contains=contains,
        gave_rows=credit.gave_rows,
        notice=credit.notice if "notice" in credit.terms.obligations else "",
        doubts=(_PRIVATE_DOUBT,) if credit.doubts else (),
    )


def _without_untrained_labels(info: ModelInfo) -> ModelInfo:
    """A class that no training row has may be the name of a folder in a private test source."""
    if info.target != "source-label":
        return info
    label = _Aliases(tuple(info.untrained_classes), "unnamed class")
    public = replace(
        info,
        classes=[label(name) for name in info.classes],
        results=_renamed(info.results, "per_class", label),
    )
    if label.given.keys() & info.results.get("per_class", {}).keys():
        public.card = replace(info.card, pictures=[])  # a plot shows the classes of that table
    return public


def _renamed(results: dict[str, Any], table: str, alias: _Aliases) -> dict[str, Any]:
    if table not in results:
        return results
    return results | {table: {alias(name): line for name, line in results[table].items()}}
