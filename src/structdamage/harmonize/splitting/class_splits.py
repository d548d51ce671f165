"""How each class of each source was dealt and, where that is uneven, why and what to do."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from structdamage.dataset.info import ClassSplit
from structdamage.dataset.views import LABELLED_SPLITS, SPLITS
from structdamage.harmonize.records import Row
from structdamage.harmonize.splitting.dealing import SHARES, TOLERANCE, Group, miss
from structdamage.harmonize.splitting.facts import ALL, Facts, Stratum

_LISTED = 5


def class_splits(rows: list[Row], facts: Sequence[Facts], groups: list[Group]) -> list[ClassSplit]:
    counts: dict[Stratum, Counter[str]] = defaultdict(Counter)
    alike = Counter((fact.strata, row.split) for row, fact in zip(rows, facts))
    for (strata, split), count in alike.items():
        for stratum in strata:
            counts[stratum][split] += count
    pinned = {fact.source for fact in facts if fact.pins}
    uneven = {
        stratum for stratum in counts if miss(counts[stratum]) and stratum.source not in pinned
    }
    groups_of = defaultdict(list)
    for group in groups if uneven else ():
        for stratum in uneven.intersection(group.sizes):
            groups_of[stratum].append(group)

    result = []
    for stratum in sorted(counts, key=lambda each: (each.source, each.name != ALL, each.name)):
        if stratum.may_be_a_place and stratum in uneven and len(groups_of[stratum]) == 1:
            continue  # one group: a site, not a class
        by_split = {split: counts[stratum][split] for split in SPLITS if counts[stratum][split]}
        problem = _problem(stratum, groups_of[stratum]) if stratum in uneven else None
        result.append(ClassSplit(stratum.source, stratum.name, by_split, problem))
    return result


def advice_on(classes: list[ClassSplit]) -> Iterator[str]:
    """For each source, the largest class that is uneven."""
    uneven = defaultdict(list)
    for entry in sorted(classes, key=lambda entry: (entry.name == ALL, -sum(entry.rows.values()))):
        if entry.problem:
            uneven[entry.source].append(entry)
    for source, (entry, *others) in sorted(uneven.items()):
        dealt = "/".join(f"{entry.rows.get(split, 0):,}" for split in LABELLED_SPLITS)
        subject = "its rows are" if entry.name == ALL else f"{entry.name} is"
        names = [other.name for other in others if other.name != ALL]
        more = f" Also uneven: {', '.join(names[:_LISTED])}." if names else ""
        yield f"{source}: {subject} dealt {dealt}, not 80/10/10: {entry.problem}.{more}"


def _problem(stratum: Stratum, groups: list[Group]) -> str:
    sizes = [group.sizes[stratum] for group in groups]
    total = sum(sizes)
    if total * SHARES["test"] < 1:
        return "it has too few pictures. Add more"
    largest_share = max(sizes) / total
    if len(sizes) < len(SHARES) or (max(sizes) > 1 and largest_share > SHARES["test"] + TOLERANCE):
        return (
            f"shared pixels or names tie {max(sizes):,} of its {total:,} pictures into one group."
            " Add pictures of other places, or narrow `group` if you set it"
        )
    return (
        "an earlier build, or the other classes in them, hold its groups where they are."
        " Try `--resplit`, or add pictures"
    )
