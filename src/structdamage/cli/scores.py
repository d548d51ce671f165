"""How the commands that train and evaluate print their results."""

import os
from typing import Any

from structdamage.cli.output import print_table, say
from structdamage.metrics.alarms import in_words
from structdamage.models.headline import FLATTERED


def is_first_process() -> bool:
    """Of several processes, only the first prints."""
    return os.environ.get("RANK", "0") == "0"


def print_lines(lines: list[dict[str, Any]]) -> None:
    """A table whose lines all have the same keys."""
    header = list(lines[0]) if lines else []
    print_table(header, (list(line.values()) for line in lines))


def show_results(results: dict[str, Any]) -> None:
    say(f"Tested on {results['images']:,} pictures in {results['groups']:,} groups.")
    for reason, count in results["left_out"].items():
        say(f"Left out: {count:,} {reason}.")
    for reason, count in results["kept_although"].items():
        say(f"Kept, although leaked: {count:,} {reason}.")
    if "no_headline" in results:
        say(results["no_headline"])
    if "metrics" in results:
        print_lines(
            [_metric_line(name, results) for name in results["metrics"] if name not in FLATTERED]
        )
    if "per_class" in results:
        print_lines([{"class": name, **line} for name, line in results["per_class"].items()])
    if "per_source" in results:
        print_lines([{"source": name, **line} for name, line in results["per_source"].items()])
    if "alarms" in results:
        say(in_words(results["alarms"]))
        by_source = results["alarms_per_source"]
        if len(by_source) > 1:
            print_lines([{"source": name, **line} for name, line in by_source.items()])


def _metric_line(name: str, results: dict[str, Any]) -> dict[str, Any]:
    line = {"metric": name, "value": results["metrics"][name]}
    if "intervals" in results:
        line["95% by group"] = _interval(results["intervals"][name])
        line["from the source alone"] = results["source_only"][name]
    return line


def _interval(ends: list[float] | None) -> str:
    if ends is None:
        return "cannot be told"
    low, high = ends
    return f"{low:.4f} to {high:.4f}"
