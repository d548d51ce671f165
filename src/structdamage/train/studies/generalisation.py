"""Is the merged dataset better than its largest source? Each source is held out in turn."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from structdamage.errors import UserError
from structdamage.inference.tables import Table
from structdamage.models.recipe import Recipe
from structdamage.storage import digest
from structdamage.train.evaluation import evaluate
from structdamage.train.examples import Example
from structdamage.train.run import run
from structdamage.train.selection import Selection, check_sources
from structdamage.train.studies.baselines import NOTE, Study, Tables
from structdamage.train.task import Task, task_named

log = logging.getLogger(__name__)


class _Question(NamedTuple):
    title: str
    target: str | None
    metrics: dict[str, str]  # by their column
    classes: tuple[str, ...] = ()


_QUESTIONS = {
    "classify": _Question("Damaged or not", "damaged", {"balanced_accuracy": "macro_recall"}),
    "segment": _Question(
        "Crack pixels", None, {"tolerant_f1": "tolerant_f1", "f1": "f1"}, classes=("crack",)
    ),
    "detect": _Question("Boxes", None, {"ap50": "ap50", "f1": "f1"}),
}


class _Trial(NamedTuple):
    held_out: str
    rest: Selection
    largest: Selection | None  # None if the rest is a single source


def tables(study: Study) -> Tables:
    if study.models and len(study.tasks) != 1:
        raise UserError("A --model fits one task. Name that one with --task.")
    check_sources(study.dataset, study.hold_out)
    trials = {}
    for name in study.tasks or _QUESTIONS:
        task = task_named(name)
        study.plan(task, study.first_model)  # refuses a bad one before anything is trained
        trials[name] = list(_trials(study, task))
    if not any(trials.values()):
        raise UserError(
            "No source can be held out: each task needs one source to test on, and another to"
            " learn from. Add a source, or choose another --task or --hold-out."
        )
    return {
        _QUESTIONS[name].title: _table(study, task_named(name), own)
        for name, own in trials.items()
        if own
    }


def _trials(study: Study, task: Task[Any, Any]) -> Iterator[_Trial]:
    question = _QUESTIONS[task.name]
    sources = {shard.pixel_source for shard in study.dataset.info.select(study.configs)}
    for source in study.hold_out or sorted(sources):
        try:
            rest = study.select(
                task, target=question.target, classes=question.classes, hold_out=[source]
            )
            if task.name == "detect":
                classes = _shared_classes(rest)
                rest = study.select(task, classes=classes, hold_out=[source])
        except UserError as refusal:
            log.info(f"{source} is not held out to {task.name}. {refusal}")
            continue
        if study.validation_only:
            rest.test = [example for example in rest.test if example.shard.split == "validation"]
        if _is_enough(rest, rest.test):
            yield _Trial(held_out=source, rest=rest, largest=_largest_source(rest))


def _shared_classes(selection: Selection) -> list[str]:
    trained = selection.target.classes_among(selection.train, selection.classes)
    shared = selection.target.classes_among(selection.test, trained)
    if not shared:
        raise UserError("No other source has boxes of its classes.")
    return shared


def _is_enough(selection: Selection, examples: list[Example]) -> bool:
    if not selection.target.needs_two_classes:
        return bool(examples)
    return len(selection.target.classes_among(examples, selection.classes)) > 1


def _largest_source(rest: Selection) -> Selection | None:
    """Of those that could train a model alone, by the rows that teach a class."""
    teaching = [each for each in rest.train if rest.target.classes_taught(each, rest.classes)]
    for source, _ in Counter(example.source for example in teaching).most_common():
        train = [example for example in rest.train if example.source == source]
        if len(train) < len(rest.train) and _is_enough(rest, train):
            validation = [example for example in rest.validation if example.source == source]
            return replace(rest, train=train, validation=validation)
    return None


def _table(study: Study, task: Task[Any, Any], trials: list[_Trial]) -> Table:
    table = []
    trained: dict[str, Path] = {}  # one largest source stands beside most of the others
    for held_out, rest, largest in trials:
        name = study.first_model or rest.target.default_model
        folder = study.out / task.name / f"without-{held_out}"
        info = run(study.plan(task, name), rest, out=folder / "rest")
        table.append(_line(task, held_out, "all the rest", rest, info.results))
        if largest is None:
            continue
        # As many steps, so that only the data differs.
        plan = study.plan(task, name, Recipe(max_steps=info.planned_steps))
        ids = [example.id for example in (*largest.train, *largest.validation)]
        model = trained.setdefault(digest(plan.recipe, largest.classes, ids), folder / "largest")
        if model == folder / "largest":
            results = run(plan, largest, out=model).results
        else:
            results = evaluate(
                model,
                study.dataset.name,
                sources=[held_out],
                split="validation" if study.validation_only else "all",
                out=folder / "largest",
                worst=0,
            )
        table.append(_line(task, held_out, largest.train[0].source, largest, results))
    return table


def _line(
    task: Task[Any, Any], held_out: str, trained_on: str, rows: Selection, results: dict[str, Any]
) -> dict[str, Any]:
    line = {
        "held out": held_out,
        "trained on": trained_on,
        "training rows": len(rows.train),
        "test rows": results["images"],
    }
    for column, metric in _QUESTIONS[task.name].metrics.items():
        line[column] = results.get("metrics", {}).get(metric)
    for column in ("false_alarms", "found"):
        line[column] = results.get("alarms", {}).get(column)
    if "no_headline" in results:
        line[NOTE] = results["no_headline"]
    return line
