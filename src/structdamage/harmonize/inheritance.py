"""Terms follow the pixels: a row takes those of the pictures that it was cut or made from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from structdamage.dataset.info import Suspicion
from structdamage.dataset.source import Source
from structdamage.harmonize.records import Record, Row
from structdamage.matching.links import ON_PIXELS, WITHIN, Kind, Link

_SUSPECT_SHARE = 0.1


class _Heir(NamedTuple):
    row: int
    lies_within: bool  # and so is wholly made of what the other is made of


def inherit_terms(rows: list[Row], links: list[Link], sources: dict[str, Source]) -> None:
    """Add to each row's `sources` those whose pixels it shows."""
    heirs = defaultdict(list)
    for giver, heir in _directions(rows, links, sources):
        heirs[giver].append(heir)

    # A tile's neighbour shares the tile's pixels, so it needs no link of its own to the photo.
    made_of = {(giver, rows[giver].record.source) for giver in heirs}
    waiting = list(made_of)
    shown = defaultdict(set)
    while waiting:
        giver, origin = waiting.pop()
        for heir in heirs.get(giver, ()):
            if not _can_take(sources[rows[heir.row].record.source], sources[origin]):
                continue
            shown[heir.row].add(origin)
            if heir.lies_within and (heir.row, origin) not in made_of:
                made_of.add((heir.row, origin))
                waiting.append((heir.row, origin))
    for place, origins in shown.items():
        row = rows[place]
        row.sources = (*row.sources, *sorted(origins.difference(row.sources)))
        row.parent_sources = tuple(sorted(origins))


def suspicions(
    rows: list[Row], records: list[Record], sources: dict[str, Source]
) -> list[Suspicion]:
    """The sources of which much is a copy or a part of a source with stricter terms."""
    pictures = Counter(record.source for record in records)
    traced = Counter[tuple[str, str]]()
    for row in rows:
        if len(row.members) > 1 or row.parent_sources:
            for member in row.members:
                for origin in {row.record.source, *row.parent_sources}:
                    traced[records[member].source, origin] += 1
    return [
        Suspicion(
            source=name,
            origin=origin,
            origin_license=sources[origin].terms.license,
            traced=count,
            pictures=pictures[name],
        )
        for (name, origin), count in sorted(traced.items())
        if count >= _SUSPECT_SHARE * pictures[name]
        and _can_take(sources[name], sources[origin])
        and _claims_more(sources[name], sources[origin])
    ]


def _directions(
    rows: list[Row], links: list[Link], sources: dict[str, Source]
) -> Iterator[tuple[int, _Heir]]:
    """Where pixels do not tell which picture came first, each is the other's heir."""
    if len(sources) == 1:
        return
    for link in links:
        if link.kind not in ON_PIXELS:
            continue
        yield link.second, _Heir(link.first, lies_within=link.first_share >= WITHIN)
        first = sources[rows[link.first].record.source]
        second = sources[rows[link.second].record.source]
        # A photo owes nothing to its crop, but a collage does to the publisher's picture in it.
        is_collage = first.origin == "publisher" and second.origin != "publisher"
        if link.kind != Kind.CROP or is_collage:
            yield link.first, _Heir(link.second, lies_within=link.second_share >= WITHIN)


def _can_take(heir: Source, origin: Source) -> bool:
    """A publisher's rows are never tightened by a stranger's folder, or by its own releases."""
    if heir.name == origin.name:
        return False
    if heir.origin != "publisher":
        return True
    is_same_publisher = bool(heir.publisher) and heir.publisher == origin.publisher
    return origin.origin == "publisher" and not is_same_publisher


def _claims_more(source: Source, origin: Source) -> bool:
    claimed = source.terms
    allowed = origin.terms
    if claimed.commercial_use and not allowed.commercial_use:
        return True
    if not claimed.redistributable:
        return False
    drops_share_alike = "share-alike" in set(allowed.obligations) - set(claimed.obligations)
    return not allowed.redistributable or drops_share_alike
