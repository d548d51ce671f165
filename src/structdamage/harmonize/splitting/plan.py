"""From what is known of the rows to their groups and splits."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import msgspec

from structdamage.harmonize.splitting.cutting import cut_large_groups
from structdamage.harmonize.splitting.dealing import SHARES, Counts, deal, miss
from structdamage.harmonize.splitting.facts import Facts
from structdamage.harmonize.splitting.groups import Grouping, in_order_of_strength, joined
from structdamage.matching.links import PROOF, Link

# The share of a class that hints may put into one group, from the first try to the last
_HINT_LIMITS = (0.25, 0.1, 0.04, 0.015, 0.0)
_SLACK_ROWS_FOR_HINTS = 3  # a small class is better a little uneven than leaky
_DRAINED_BELOW = 0.5  # of a held-out split's share


class Plan(NamedTuple):
    grouping: Grouping
    counts: Counts
    hint_limits: dict[str, float]  # of the sources whose hints were followed less far
    dealt_again: list[str]  # the sources whose held-out splits new evidence would have drained


def plan_splits(
    facts: Sequence[Facts],
    names: Sequence[str],
    links: list[Link],
    hint_limits: Mapping[str, float] | None = None,
) -> Plan:
    """Groups are named after their first row's id in `names`, and stay so by the earlier limits."""
    proof = [link for link in links if link.kind in PROOF]
    hints = in_order_of_strength(link for link in links if link.kind not in PROOF)
    plan = _dealt(facts, names, proof, hints, hint_limits or {})
    drained = _drained(facts, plan)
    if not drained:
        return plan
    again = _dealt(_forgetting(drained, facts, proof), names, proof, hints, plan.hint_limits)
    if sum(_misses(again.counts).values()) >= sum(_misses(plan.counts).values()):
        return plan
    return again._replace(dealt_again=sorted(drained))


def _forgetting(sources: set[str], facts: Sequence[Facts], proof: list[Link]) -> list[Facts]:
    """Without the earlier splits of these sources' rows, and of all that is tied to them."""
    families = joined(len(facts), proof)
    freed = {families.find(row) for row, fact in enumerate(facts) if fact.source in sources}
    result = list(facts)
    for row, fact in enumerate(facts):
        if families.find(row) in freed:
            result[row] = msgspec.structs.replace(fact, earlier=())
    return result


def _dealt(
    facts: Sequence[Facts],
    names: Sequence[str],
    proof: list[Link],
    hints: list[Link],
    hint_limits: Mapping[str, float],
) -> Plan:
    """Each source's hints are followed less and less far, until that no longer evens it out."""
    first, *lower = _HINT_LIMITS
    cut = cut_large_groups(facts, proof)
    totals = Counter(stratum for row in facts for stratum in row.strata)

    def attempt(limits: dict[str, float]) -> Plan:
        grouping = Grouping(facts, names, proof, cut)
        most_rows = {stratum: limits[stratum.source] * total for stratum, total in totals.items()}
        grouping.follow(hints, most_rows)
        lowered = {source: limits[source] for source in sorted(limits) if limits[source] < first}
        counts = deal(grouping.groups)
        return Plan(grouping=grouping, counts=counts, hint_limits=lowered, dealt_again=[])

    limits = {stratum.source: hint_limits.get(stratum.source, first) for stratum in totals}
    plan = attempt(limits)
    hinted = {facts[row].source for hint in hints for row in (hint.first, hint.second)}
    uneven = {source for source, missed in _misses(plan.counts).items() if missed} & hinted
    if not uneven:
        return plan

    without_hints = _misses(attempt(limits | dict.fromkeys(uneven, 0.0)).counts)
    for limit in lower:
        misses = _misses(plan.counts)
        uneven = {source for source in uneven if misses[source] > without_hints[source]}
        if not uneven:
            break
        limits |= {source: min(limit, limits[source]) for source in uneven}
        plan = attempt(limits)
    return plan


def _misses(counts: Counts) -> dict[str, float]:
    misses: dict[str, float] = defaultdict(float)
    for stratum, rows in sorted(counts.items()):
        misses[stratum.source] += miss(rows, slack_rows=_SLACK_ROWS_FOR_HINTS)
    return misses


def _drained(facts: Sequence[Facts], plan: Plan) -> set[str]:
    """The sources in which rows have left a held-out split, so that too few remain."""
    drained = set()
    for row, fact in enumerate(facts):
        left = [split for split in fact.earlier if split in ("validation", "test")]
        if not left or fact.pins or plan.grouping.group_of(row).split in left:
            continue
        for stratum in fact.strata:
            rows = plan.counts.get(stratum)
            if rows and rows[left[0]] < _DRAINED_BELOW * SHARES[left[0]] * sum(rows.values()):
                drained.add(fact.source)
    return drained
