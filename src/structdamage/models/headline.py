"""A score says what it was measured on: no headline figure from a test that lacks a class."""

import math
from collections.abc import Sequence
from typing import Any

# The scores that stand for all classes at once
_HEADLINES = ("metrics", "intervals", "source_only", "per_source")
# Metrics on which a segmenter that finds nothing does well. They are stored, but not shown.
FLATTERED = ("pixel_accuracy", "miou", "ece")


def without_misleading_scores(results: dict[str, Any], classes: Sequence[str]) -> dict[str, Any]:
    """A task's results as they may be shown, for a model that was trained on these `classes`.

    If the test lacks some, "lacking_classes" and "no_headline" take the place of the headlines.
    """
    lacking = _lacking_classes(results, classes)
    if lacking:
        shown = {key: value for key, value in results.items() if key not in _HEADLINES}
        return shown | {"lacking_classes": lacking, "no_headline": why_no_headline(lacking)}
    if "intervals" in results:
        intervals = {name: _unless_a_point(ends) for name, ends in results["intervals"].items()}
        return results | {"intervals": intervals}
    return results


def why_no_headline(lacking: Sequence[str]) -> str:
    return (
        f"There is no overall score, because the test lacks {', '.join(lacking)}, which the model"
        " was trained on. Add such pictures from other places and build again, evaluate on a"
        " dataset that has them, or train on fewer --classes."
    )


def _lacking_classes(results: dict[str, Any], classes: Sequence[str]) -> list[str]:
    """A line of "per_class" counts the class's true "images" or "pixels"."""
    if "per_class" not in results:
        return []
    lines = results["per_class"]
    tested = {name for name, line in lines.items() if line.get("images") or line.get("pixels")}
    return [name for name in classes if name not in tested]


def _unless_a_point(ends: list[float] | None) -> list[float] | None:
    """Resampling finds no spread in a single group, or without a mistake. That is no certainty."""
    if ends is None or math.isclose(*ends):
        return None
    return ends
