"""From records and their copies to rows, each with its group and split."""

import hashlib
from collections import defaultdict
from typing import NamedTuple

from structdamage.dataset.info import Leak, SplitMode
from structdamage.dataset.views import UNLABELLED
from structdamage.harmonize.annotations.merge import Merger
from structdamage.harmonize.records import Record, Row
from structdamage.harmonize.scanning.inputs import Inputs
from structdamage.harmonize.splitting.balanced import mark_balanced
from structdamage.harmonize.splitting.groups import find_groups, named_links
from structdamage.harmonize.splitting.leaks import official_leaks
from structdamage.harmonize.splitting.splits import Group, assign_splits
from structdamage.matching.duplicates import Copies


class Arrangement(NamedTuple):
    rows: list[Row]
    leaks: list[Leak]
    moved: dict[str, tuple[str, str]]  # id -> its earlier and its new split


def arrange(
    inputs: Inputs, copies: Copies, *, mode: SplitMode, earlier: list[str | None]
) -> Arrangement:
    """`earlier` gives the split that each record had, if any."""
    records = inputs.records
    sources = inputs.sources
    group_of = find_groups([*copies.links(), *named_links(records)], earlier)
    official = {
        n for n, source in sources.items() if mode == "official" or source.split == "official"
    }
    same_picture = defaultdict(list)
    for index, (record, leader) in enumerate(zip(records, copies.leader)):
        stays_apart = record.position or record.source in official
        same_picture[-1 - index if stays_apart else leader].append(index)
    merger = Merger(records, copies.turn, sources)
    rows = sorted(map(merger.merge, same_picture.values()), key=lambda row: row.index)

    def pin(record: Record) -> str | None:
        stated = sources[record.source].split
        if stated and stated != "official":
            return stated
        return record.split if record.source in official else None

    groups: dict[int, Group] = {}
    for row in rows:
        if (group := groups.get(root := group_of[row.index])) is None:
            name = hashlib.sha256(records[root].id.encode()).hexdigest()[:16]
            group = groups[root] = Group(name, [], set(), set())
        if row.labels is None:
            group.has_unlabelled = True
            continue
        group.strata.append((row.record.source, row.surface, row.labels.damaged))
        for index in row.members:
            if pinned := pin(records[index]):
                group.pinned.add(pinned)
            if before := earlier[index]:
                group.earlier.add(before)
    assign_splits(list(groups.values()))

    moved = {}
    for row in rows:
        group = groups[group_of[row.index]]
        if row.labels is None:
            # Marked, so that no group spans two splits and its labelled relatives can be found.
            row.split, row.group = UNLABELLED, group.name + "-u" * bool(group.strata)
            continue
        pins = {pinned for index in row.members if (pinned := pin(records[index]))}
        row.split, row.group = pins.pop() if len(pins) == 1 else group.split, group.name
        for index in row.members:
            if (before := earlier[index]) and before != row.split:
                moved[row.record.id] = before, row.split
    mark_balanced(rows, sources)
    return Arrangement(rows, official_leaks(records, copies.leader, group_of), moved)
