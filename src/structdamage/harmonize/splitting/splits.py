"""Give each group a split: 80/10/10 within each stratum, and the same as before where there was one."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import msgspec

from structdamage.dataset.views import LABELLED_SPLITS

SHARES = dict(zip(LABELLED_SPLITS, (0.8, 0.1, 0.1)))


class Group(msgspec.Struct, gc=False):
    name: str  # a hash, so that ordering by it shuffles
    strata: list[tuple[Hashable, ...]]  # one for each labelled row; each starts with the source
    pinned: set[str]
    earlier: set[str]
    has_unlabelled: bool = False
    split: str = ""


def assign_splits(groups: list[Group]) -> None:
    totals = Counter(stratum for group in groups for stratum in group.strata)
    filled = {stratum: dict.fromkeys(SHARES, 0) for stratum in totals}

    def place(group: Group, split: str) -> None:
        group.split = split
        for stratum in group.strata:
            filled[stratum][split] += 1

    free = []
    for group in groups:
        if bound := group.pinned or group.earlier:
            place(group, next(iter(bound)) if len(bound) == 1 else "train")
        else:
            free.append(group)
    # Large groups first, while there is still room to even them out.
    free.sort(key=lambda group: (not group.has_unlabelled, -len(group.strata), group.name))
    for group in free:
        sizes = (
            Counter(group.strata).items()
            if len(group.strata) > 1
            else [(s, 1) for s in group.strata]
        )
        # Unlabelled pictures get trained on, so their relatives are best kept out of the tests.
        if group.has_unlabelled and all(
            filled[stratum]["train"] + size <= 0.7 * totals[stratum] for stratum, size in sizes
        ):
            place(group, "train")
            continue
        # How much each choice adds to the chi-squared distance from the target counts
        costs = dict.fromkeys(SHARES, 0.0)
        for stratum, size in sizes:
            for split, count in filled[stratum].items():
                costs[split] += size * (2 * count + size) / (SHARES[split] * totals[stratum])
        place(group, min(costs, key=costs.__getitem__))
    _fill_empty_splits(groups, free)


def _fill_empty_splits(groups: list[Group], free: list[Group]) -> None:
    """A source of three groups or more gets into every split, however small it is."""
    counts: dict[Hashable, Counter[str]] = defaultdict(Counter)
    for group in groups:
        for source in {stratum[0] for stratum in group.strata}:
            counts[source][group.split] += 1
    for source, own in counts.items():
        for split in ("test", "validation"):
            if own[split] or own.total() < 3 or own["train"] < 2:
                continue
            movable = [
                group
                for group in free
                if group.split == "train" and {stratum[0] for stratum in group.strata} == {source}
            ]
            if movable:
                min(movable, key=lambda group: (len(group.strata), group.name)).split = split
                own.update({split: 1, "train": -1})
