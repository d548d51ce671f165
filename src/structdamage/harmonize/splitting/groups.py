"""Groups: the units that a split never cuts. Names, copies and near-identical views join them."""

from collections.abc import Sequence

import numpy as np

from structdamage.harmonize.records import Record
from structdamage.matching.duplicates import SUSPECT, Copies
from structdamage.matching.sets import DisjointSets

RELATED = 0.5  # signatures that correlate this well show nearly the same view
# Frames of one drive each resemble the next, through a shared horizon and bonnet, so likeness
# below that of a suspected copy builds no chain longer than this.
MAX_CHAIN = 40


def find_groups(records: list[Record], copies: Copies, earlier: Sequence[str | None]) -> list[int]:
    """For each record, the first record of its group. `earlier` gives the splits so far."""
    count = len(records)
    groups, chains = DisjointSets(count), DisjointSets(count)
    named: dict[tuple[str, str], int] = {}
    for index, (record, leader) in enumerate(zip(records, copies.leader)):
        if leader != index:
            groups.join(index, leader)
        if record.group is not None:
            groups.join(index, named.setdefault((record.source, record.group), index))
    first, second, score = copies.similar
    order = np.argsort(-score, kind="stable")
    for a, b, likeness in zip(*(values[order].tolist() for values in (first, second, score))):
        # Both were seen before, so their likeness is no new evidence.
        was_apart = earlier[a] and earlier[b] and earlier[a] != earlier[b]
        a, b = copies.leader[a], copies.leader[b]
        if likeness >= SUSPECT or (not was_apart and chains.size(a) + chains.size(b) <= MAX_CHAIN):
            chains.join(a, b)
            groups.join(a, b)
    return [groups.find(index) for index in range(count)]
