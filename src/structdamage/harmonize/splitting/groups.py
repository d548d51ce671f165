"""Groups: the units that a split never cuts, made from the matchers' links."""

from collections.abc import Iterable, Iterator, Sequence

from structdamage.harmonize.records import Record
from structdamage.matching.links import Kind, Link
from structdamage.matching.sets import DisjointSets

# Frames of one drive each resemble the next, through a shared horizon and bonnet, so likeness
# below that of a suspected copy builds no chain longer than this.
MAX_CHAIN = 40


def named_links(records: list[Record]) -> Iterator[Link]:
    first_named: dict[tuple[str, str], int] = {}
    for index, record in enumerate(records):
        if record.group is not None:
            first = first_named.setdefault((record.source, record.group), index)
            yield Link(index, first, Kind.NAMED)


def find_groups(links: Iterable[Link], earlier: Sequence[str | None]) -> list[int]:
    """For each record, the first record of its group. `earlier` gives the splits so far."""
    groups = DisjointSets(len(earlier))
    chains = DisjointSets(len(earlier))
    for link in sorted(links, key=lambda link: -link.score):
        if link.kind == Kind.LOOK_ALIKE:
            # Both were seen before, so their likeness is no new evidence.
            were_apart = len({earlier[link.first], earlier[link.second]} - {None}) == 2
            if were_apart or chains.size(link.first) + chains.size(link.second) > MAX_CHAIN:
                continue
        if link.kind in (Kind.NEAR_COPY, Kind.LOOK_ALIKE):
            chains.join(link.first, link.second)
        groups.join(link.first, link.second)
    return [groups.find(index) for index in range(len(earlier))]
