"""How often a model reports damage in undamaged pictures, and in damaged ones."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Report(NamedTuple):
    """Of one picture."""

    source: str
    is_damaged: bool  # by its labels, with any of the model's classes
    is_reported: bool


def alarm_results(reports: Sequence[Report]) -> dict[str, Any]:
    """The part of an evaluation's results that every task gives in the same way."""
    by_source = {}
    for source in sorted({report.source for report in reports}):
        by_source[source] = alarm_line([report for report in reports if report.source == source])
    return {"alarms": alarm_line(reports), "alarms_per_source": by_source}


def alarm_line(reports: Sequence[Report]) -> dict[str, Any]:
    """A share is None without such pictures."""
    on_undamaged = [report.is_reported for report in reports if not report.is_damaged]
    on_damaged = [report.is_reported for report in reports if report.is_damaged]
    return {
        "undamaged": len(on_undamaged),
        "false_alarms": _share(on_undamaged),
        "damaged": len(on_damaged),
        "found": _share(on_damaged),
    }


def in_words(line: dict[str, Any]) -> str:
    if line["undamaged"]:
        text = f"False alarms on {line['false_alarms']:.1%} of {line['undamaged']:,} undamaged pictures."
    else:
        text = "False alarms are not known, since the test has no undamaged picture."
    if line["damaged"]:
        text += f" Damage was reported in {line['found']:.1%} of {line['damaged']:,} damaged ones."
    return text


def _share(answers: Sequence[bool]) -> float | None:
    return sum(answers) / len(answers) if answers else None
