"""Cut the groups that proof alone makes too large to deal, such as a drive or an orthophoto."""

from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from structdamage.dataset.views import BUFFER
from structdamage.harmonize.splitting.dealing import SHARES, TOLERANCE
from structdamage.harmonize.splitting.facts import Facts, Stratum
from structdamage.harmonize.splitting.groups import joined
from structdamage.harmonize.splitting.seams import Overlaps, seam
from structdamage.matching.links import Kind, Link

_HELD_OUT = ("validation", "test")
_MOST_BUFFER = 0.3  # of a group; if its rows overlap more than that, it stays whole
_PARENT_OF = 0.05  # of a group: a picture with so many crops goes to the buffer


class _Tier(NamedTuple):
    """How readily one kind of group is cut."""

    uncut: tuple[Kind, ...]
    dealable_share: float  # of a stratum; a group up to this size can be held out whole
    fewest_rows: int


# Tiles leave their photo only where there are too few photos for three splits.
_TIERS = (
    _Tier(uncut=(Kind.NAMED, Kind.COPY, Kind.CROP), dealable_share=0.2, fewest_rows=30),
    _Tier(uncut=(Kind.NAMED, Kind.COPY), dealable_share=0.45, fewest_rows=100),
)


class _Component(NamedTuple):
    rows: list[int]
    links: list[Link]
    sizes: Counter[Stratum]


def cut_large_groups(facts: Sequence[Facts], proof: list[Link]) -> dict[int, str]:
    """The split of every row of the groups that are cut, or were cut by an earlier build."""
    components = _components(facts, proof)
    if not components:
        return {}
    totals = Counter(stratum for row in facts for stratum in row.strata)
    cut: dict[int, str] = {}
    for component in components:
        earlier = {split for row in component.rows for split in facts[row].earlier}
        if BUFFER in earlier and not any(facts[row].pins for row in component.rows):
            cut |= _as_before(component, facts)

    for tier in _TIERS:
        for component in components:
            is_bound = any(facts[row].pins or facts[row].earlier for row in component.rows)
            if is_bound or component.rows[0] in cut or len(component.rows) < tier.fewest_rows:
                continue
            if not _is_too_large(component, totals, tier):
                continue
            needs = _needs(facts, components, totals, cut, tier)
            lacking = [needs["test"][stratum] / totals[stratum] for stratum in component.sizes]
            if max(lacking) > TOLERANCE:
                cut |= _anew(component, facts, needs, totals, tier)
    return cut


def _components(facts: Sequence[Facts], proof: list[Link]) -> list[_Component]:
    """The sets of rows that proof joins, the largest first."""
    sets = joined(len(facts), proof)
    links_of = defaultdict(list)
    for link in proof:
        links_of[sets.find(link.first)].append(link)
    components = []
    for links in links_of.values():
        rows = sorted({row for link in links for row in (link.first, link.second)})
        sizes = Counter(stratum for row in rows for stratum in facts[row].strata)
        if sizes:
            components.append(_Component(rows=rows, links=links, sizes=sizes))
    return sorted(components, key=lambda component: (-len(component.rows), component.rows[0]))


def _is_too_large(component: _Component, totals: Counter[Stratum], tier: _Tier) -> bool:
    return any(
        size > tier.dealable_share * totals[stratum]
        for stratum, size in component.sizes.items()
        if size >= _TIERS[0].fewest_rows and not stratum.may_be_a_place
    )


def _needs(
    facts: Sequence[Facts],
    components: list[_Component],
    totals: Counter[Stratum],
    cut: dict[int, str],
    tier: _Tier,
) -> dict[str, dict[Stratum, float]]:
    """What the held-out splits lack, even with all the groups that can be dealt whole."""
    dealable = Counter(totals)
    for component in components:
        if component.rows[0] in cut or _is_too_large(component, totals, tier):
            dealable.subtract(component.sizes)
    held = Counter((split, stratum) for row, split in cut.items() for stratum in facts[row].strata)
    needs: dict[str, dict[Stratum, float]] = {split: {} for split in _HELD_OUT}
    for split in _HELD_OUT:
        for stratum, total in totals.items():
            supply = held[split, stratum] + dealable[stratum] / len(_HELD_OUT)
            needs[split][stratum] = max(0, SHARES[split] * total - supply)
    return needs


def _anew(
    component: _Component,
    facts: Sequence[Facts],
    needs: dict[str, dict[Stratum, float]],
    totals: Counter[Stratum],
    tier: _Tier,
) -> dict[int, str]:
    from structdamage.harmonize.splitting.pieces import choose_pieces  # SciPy is slow to import

    parents = set() if Kind.CROP in tier.uncut else _parents(component)
    atoms = _atoms(component, tier.uncut)
    parents = {row for atom in atoms if parents.intersection(atom) for row in atom}
    atoms = [atom for atom in atoms if atom[0] not in parents]
    if len(atoms) < len(SHARES):
        return {}
    atom_of = {row: number for number, atom in enumerate(atoms) for row in atom}
    place_of = {row: place for place, row in enumerate(atom_of)}
    pairs = [
        (place_of[link.first], place_of[link.second])
        for link in component.links
        if link.first in atom_of and link.second in atom_of
    ]
    sizes = [Counter(stratum for row in atom for stratum in facts[row].strata) for atom in atoms]
    splits = choose_pieces(
        sizes,
        atom_of=np.array(list(atom_of.values())),
        pairs=np.array(pairs, int).reshape(-1, 2),
        needs=needs,
        totals=totals,
    )
    if set(splits) == {"train"}:
        return {}
    split_of = {row: splits[atom_of[row]] if row in atom_of else BUFFER for row in component.rows}
    return _with_seam(split_of, component, facts, parents)


def _as_before(component: _Component, facts: Sequence[Facts]) -> dict[int, str]:
    """Old rows stay where they were, and each new one joins its nearest old neighbour."""
    split_of = {}
    for row in component.rows:
        earlier = set(facts[row].earlier)
        if earlier:
            split_of[row] = earlier.pop() if len(earlier) == 1 else BUFFER
    if len(set(split_of.values()) - {BUFFER}) < 2:
        return {}
    parents = {row for row in _parents(component) if split_of.get(row) == BUFFER}

    neighbours = defaultdict(list)
    for link in component.links:
        neighbours[link.first].append(link.second)
        neighbours[link.second].append(link.first)
    waiting = deque(row for row, split in split_of.items() if split != BUFFER)
    while waiting:
        row = waiting.popleft()
        for neighbour in neighbours[row]:
            if neighbour not in split_of:
                split_of[neighbour] = split_of[row]
                waiting.append(neighbour)
    split_of = {row: split_of.get(row, "train") for row in component.rows}

    for atom in _atoms(component, _TIERS[-1].uncut):
        dealt = [row for row in atom if split_of[row] != BUFFER]
        if len({split_of[row] for row in dealt}) > 1:  # a name has joined them since
            split_of |= dict.fromkeys(dealt, "train")
    return _with_seam(split_of, component, facts, parents)


def _with_seam(
    split_of: dict[int, str],
    component: _Component,
    facts: Sequence[Facts],
    parents: set[int],
) -> dict[int, str]:
    """Empty if the buffer would take too much of the group."""
    most_rows = _MOST_BUFFER * len(component.rows)
    on_seam = seam(split_of, Overlaps(facts, component.links), parents, most_rows)
    if on_seam is None:
        return {}
    split_of |= dict.fromkeys(on_seam, BUFFER)
    if Counter(split_of.values())[BUFFER] > most_rows:
        return {}
    return split_of


def _atoms(component: _Component, uncut: tuple[Kind, ...]) -> list[list[int]]:
    """The sets of rows that stay on one side of a cut, but for those on the seam."""
    links = [link for link in component.links if link.kind in uncut]
    return joined(component.rows[-1] + 1, links).sets(component.rows)


def _parents(component: _Component) -> set[int]:
    crops = Counter(link.second for link in component.links if link.kind == Kind.CROP)
    return {row for row, count in crops.items() if count > _PARENT_OF * len(component.rows)}
