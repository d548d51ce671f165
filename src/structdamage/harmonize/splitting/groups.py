"""Groups: the units that a split never cuts. Proof always joins them, and hints as far as they may."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from structdamage.dataset.views import BUFFER
from structdamage.harmonize.splitting.dealing import Group
from structdamage.harmonize.splitting.facts import Facts, Stratum
from structdamage.matching.links import Kind, Link
from structdamage.matching.sets import DisjointSets

# Frames of one drive each resemble the next, through a shared horizon and bonnet, so a likeness
# of signatures makes no group larger than this.
MOST_ROWS_BY_LIKENESS = 40
_STRONGEST_FIRST = (Kind.NEAR_COPY, Kind.NEIGHBOUR, Kind.LOOK_ALIKE)


def joined(count: int, links: Iterable[Link]) -> DisjointSets:
    sets = DisjointSets(count)
    for link in links:
        sets.join(link.first, link.second)
    return sets


def in_order_of_strength(hints: Iterable[Link]) -> list[Link]:
    return sorted(hints, key=lambda hint: (_STRONGEST_FIRST.index(hint.kind), -hint.score))


class Grouping:
    """The rows' groups by proof alone, until hints are followed."""

    def __init__(
        self, facts: Sequence[Facts], names: Sequence[str], proof: list[Link], cut: dict[int, str]
    ) -> None:
        """`cut` gives the split of each row whose group was too large, and was cut."""
        unbroken = (link for link in proof if cut.get(link.first) == cut.get(link.second))
        self._sets = joined(len(facts), unbroken)
        if cut:
            self._join_across_the_buffer(proof, cut, len(facts))
        self._groups: dict[int, Group] = {}
        for members in self._sets.sets(range(len(facts))):
            root = members[0]
            # A name is published with its rows, and would confirm a guess at a private one.
            namesake = next((row for row in members if facts[row].is_shareable), root)
            group = _group(names[namesake], [facts[row] for row in members])
            group.bound = cut.get(root, group.bound)
            self._groups[root] = group

    def _join_across_the_buffer(self, proof: list[Link], cut: dict[int, str], count: int) -> None:
        """Rows of one name are linked in a chain, which a row in the buffer breaks."""
        named = joined(count, (link for link in proof if link.kind == Kind.NAMED))
        first_rows: dict[tuple[int, str], int] = {}
        for row, split in cut.items():
            self._sets.join(row, first_rows.setdefault((named.find(row), split), row))

    @property
    def groups(self) -> list[Group]:
        return list(self._groups.values())

    def group_of(self, row: int) -> Group:
        return self._groups[self._sets.find(row)]

    def follow(self, hints: list[Link], most_rows: Mapping[Stratum, float]) -> None:
        """No hint moves a row, or lets a group hold more than `most_rows` of a stratum."""
        for hint in hints:
            roots = sorted({self._sets.find(hint.first), self._sets.find(hint.second)})
            if len(roots) == 1:
                continue
            first = self._groups[roots[0]]
            second = self._groups[roots[1]]
            bounds = {first.bound, second.bound} - {None}
            if len(bounds) > 1 or BUFFER in bounds:
                continue
            rows = self._sets.size(roots[0]) + self._sets.size(roots[1])
            if hint.kind != Kind.NEIGHBOUR and rows > MOST_ROWS_BY_LIKENESS:
                continue
            sizes = dict(first.sizes)
            for stratum, size in second.sizes.items():
                sizes[stratum] = sizes.get(stratum, 0) + size
            is_too_large = any(size > most_rows[stratum] for stratum, size in sizes.items())
            if is_too_large and hint.kind != Kind.NEAR_COPY:
                continue
            self._sets.join(*roots)
            first.sizes = sizes
            first.bound = first.bound or second.bound
            first.has_unlabelled |= second.has_unlabelled
            if second.has_shareable and not first.has_shareable:
                first.name = second.name
                first.has_shareable = True
            del self._groups[roots[1]]


def _group(row_id: str, members: list[Facts]) -> Group:
    if len(members) == 1:
        sizes = dict.fromkeys(members[0].strata, 1)
    else:
        sizes = dict(Counter(stratum for row in members for stratum in row.strata))
    pins = {split for row in members for split in row.pins}
    splits = pins or {split for row in members for split in row.earlier} - {BUFFER}
    bound = None
    if splits:
        # Models may have learned from one part, so the whole can no longer be a test.
        bound = splits.pop() if len(splits) == 1 else "train"
    return Group(
        name=hashlib.sha256(row_id.encode()).hexdigest()[:16],
        sizes=sizes,
        bound=bound,
        has_unlabelled=any(not row.strata for row in members),
        has_shareable=any(row.is_shareable for row in members),
    )
