"""Give each free group a split, so that every stratum comes near 80/10/10."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations

import msgspec

from structdamage.dataset.views import BUFFER, LABELLED_SPLITS
from structdamage.harmonize.splitting.facts import Stratum

SHARES = dict(zip(LABELLED_SPLITS, (0.8, 0.1, 0.1)))
TOLERANCE = 0.03
_EMPTY_SPLIT_COST = 100.0
_ROOM_FOR_UNLABELLED = 0.7  # of a stratum, that their relatives may fill in train
_MENDING_ROUNDS = 4
_MOST_TO_MOVE = 2000
_MOST_TO_SWAP = 60

Counts = dict[Stratum, dict[str, int]]  # rows in each of the three splits


class Group(msgspec.Struct, gc=False):
    name: str  # a hash, so that ordering by it shuffles
    sizes: dict[Stratum, int]
    bound: str | None = None  # by a pin, a cut or an earlier build
    has_unlabelled: bool = False
    has_shareable: bool = False
    split: str = "train"


def miss(rows: Mapping[str, int], slack_rows: int = 1) -> float:
    """By how much a stratum's worst split misses its share, beyond what is tolerated."""
    total = sum(rows.get(split, 0) for split in SHARES)
    if not all(rows.get(split) for split in SHARES):
        return 1.0
    worst = max(abs(rows[split] - share * total) for split, share in SHARES.items())
    return max(0.0, worst - max(TOLERANCE * total, slack_rows)) / total


def deal(groups: list[Group]) -> Counts:
    table = _Table([group for group in groups if group.bound != BUFFER])
    free = []
    for group in groups:
        if group.bound == BUFFER:
            group.split = BUFFER
        elif group.bound:
            table.place(group, group.bound)
        else:
            free.append(group)

    # Large groups first, while there is still room to even them out.
    free.sort(key=lambda group: (not group.has_unlabelled, -_size(group), group.name))
    for group in free:
        # Unlabelled pictures get trained on, so their relatives are best kept out of the tests.
        if group.has_unlabelled and table.has_room_in_train(group):
            table.place(group, "train")
        else:
            table.place(group, table.best_split(group))
    _mend(table, free)
    return table.counts


def _size(group: Group) -> int:
    return max(group.sizes.values(), default=0)


class _Table:
    """The rows of each stratum in each split, as groups are placed."""

    def __init__(self, groups: list[Group]) -> None:
        self.totals = Counter[Stratum]()
        self.group_counts = Counter[Stratum]()
        for group in groups:
            for stratum, size in group.sizes.items():
                self.totals[stratum] += size
                self.group_counts[stratum] += 1
        self.counts: Counts = {stratum: dict.fromkeys(SHARES, 0) for stratum in self.totals}
        # Shares count, not rows, so that a rare class matters as much as a common one.
        self._weights = {stratum: 1 / total**2 for stratum, total in self.totals.items()}
        for stratum, count in self.group_counts.items():
            if stratum.may_be_a_place and count < len(SHARES):
                self._weights[stratum] = 0

    def place(self, group: Group, split: str) -> None:
        group.split = split
        for stratum, size in group.sizes.items():
            self.counts[stratum][split] += size

    def move(self, group: Group, split: str) -> None:
        for stratum, size in group.sizes.items():
            self.counts[stratum][group.split] -= size
        self.place(group, split)

    def has_room_in_train(self, group: Group) -> bool:
        return all(
            self.counts[stratum]["train"] + size <= _ROOM_FOR_UNLABELLED * self.totals[stratum]
            for stratum, size in group.sizes.items()
        )

    def best_split(self, group: Group) -> str:
        """The one that adds least to `cost`, but for its fine on empty splits."""
        added = dict.fromkeys(SHARES, 0.0)
        for stratum, size in group.sizes.items():
            weight = size * self._weights[stratum]
            for split, count in self.counts[stratum].items():
                added[split] += weight * (2 * count + size) / SHARES[split]
        return min(added, key=added.__getitem__)

    def cost(self, strata: Iterable[Stratum]) -> float:
        """The chi-squared distance from the shares. Three groups are enough for three splits."""
        cost = 0.0
        for stratum in strata:
            for split, count in self.counts[stratum].items():
                excess = count - SHARES[split] * self.totals[stratum]
                cost += self._weights[stratum] * excess**2 / SHARES[split]
                if not count and self.group_counts[stratum] >= len(SHARES):
                    cost += _EMPTY_SPLIT_COST
        return cost

    def try_moves(self, *moves: tuple[Group, str]) -> bool:
        """Make them if that lowers the cost."""
        strata = sorted({stratum for group, _ in moves for stratum in group.sizes})
        undo = [(group, group.split) for group, _ in moves]
        before = self.cost(strata)
        for group, split in moves:
            self.move(group, split)
        if self.cost(strata) < before - 1e-12:
            return True
        for group, split in undo:
            self.move(group, split)
        return False


def _mend(table: _Table, free: list[Group]) -> None:
    """Move and swap the groups of those strata that dealing in turn has left uneven."""
    uneven = {
        stratum
        for stratum, rows in table.counts.items()
        if miss(rows) and table.group_counts[stratum] >= len(SHARES)
    }
    groups_of = defaultdict(list)
    for group in reversed(free) if uneven else ():
        for stratum in uneven.intersection(group.sizes):
            groups_of[stratum].append(group)

    for _ in range(_MENDING_ROUNDS):
        has_changed = False
        for stratum, groups in sorted(groups_of.items()):
            if not miss(table.counts[stratum]):
                continue
            for group in groups[:_MOST_TO_MOVE]:
                for split in reversed(SHARES):
                    if split != group.split:
                        has_changed |= table.try_moves((group, split))
            for first, second in combinations(groups[-_MOST_TO_SWAP:], 2):
                if first.split != second.split:
                    has_changed |= table.try_moves((first, second.split), (second, first.split))
        if not has_changed:
            return
