"""What the papers' studies share: their settings, and tables that compare models."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from structdamage.dataset.reader import Dataset
from structdamage.inference.tables import Table
from structdamage.models.info import ModelInfo
from structdamage.models.recipe import Recipe
from structdamage.train.masks.rows import MasksAlone
from structdamage.train.plan import Plan, make_plan
from structdamage.train.run import run
from structdamage.train.selection import Selection, select
from structdamage.train.task import Task

Tables = dict[str, Table]  # by title
NOTE = "note"  # the column that says why a line has no scores


@dataclass(frozen=True, kw_only=True)
class Study:
    """What the user asked for."""

    dataset: Dataset
    configs: Sequence[str]
    use: str | None
    models: Sequence[str]  # empty for the paper's own
    recipe: Recipe  # what it leaves open, the paper or the task chooses
    out: Path
    # Of the study of generalisation
    tasks: Sequence[str] = ()
    hold_out: Sequence[str] = ()
    validation_only: bool = False

    @property
    def first_model(self) -> str | None:
        """For a study that compares data, with a single model."""
        return self.models[0] if self.models else None

    def select(
        self,
        task: Task[Any, Any],
        *,
        target: str | None = None,
        classes: Sequence[str] = (),
        balanced: bool = False,
        hold_out: Sequence[str] = (),
        masks_alone: bool = False,
    ) -> Selection:
        """The papers train their segmenters on `masks_alone`."""
        return select(
            self.dataset,
            MasksAlone() if masks_alone else task.target_named(target),
            classes=classes,
            configs=self.configs,
            use=self.use,
            balanced=balanced,
            hold_out=hold_out,
        )

    def plan(
        self, task: Task[Any, Any], model: str | None, paper_recipe: Recipe | None = None
    ) -> Plan:
        recipe = replace(self.recipe, model=model).filled_from(paper_recipe or Recipe())
        return make_plan(task, recipe, use=self.use)

    def plans(
        self, task: Task[Any, Any], paper_models: Iterable[str], paper_recipe: Recipe | None = None
    ) -> dict[str, Plan]:
        """By model. All are made at once, so that a bad one is refused before any is trained."""
        models = self.models or paper_models
        return {model: self.plan(task, model, paper_recipe) for model in models}

    def train(self, model: str, plan: Plan, selection: Selection) -> ModelInfo:
        return run(plan, selection, out=self.folder_of(model))

    def folder_of(self, model: str) -> Path:
        return self.out / re.sub(r"[^\w.-]+", "-", model).strip("-.").lower()


def classifier_line(model: str, info: ModelInfo) -> dict[str, Any]:
    line = _line(
        model, info, metrics=("accuracy", "macro_precision", "macro_recall", "macro_f1", "kappa")
    )
    line["source_only_accuracy"] = info.results.get("source_only", {}).get("accuracy")
    if "no_headline" in info.results:
        for name, scores in info.results["per_class"].items():
            line[f"recall_{name}"] = scores["recall"] if scores["images"] else None
    return line | _note(info)


def segmenter_line(model: str, info: ModelInfo) -> dict[str, Any]:
    """No score counts background, on which even a model that finds nothing is right and sure."""
    metrics = ("accuracy_on_objects", "iou", "f1", "tolerant_f1", "ece_on_objects")
    line = _line(model, info, metrics=metrics)
    line["flops_per_crop"] = info.results.get("flops_per_crop")
    line["parameters"] = info.results.get("parameters")
    per_class = info.results.get("per_class", {})
    for name in info.classes:
        line[f"iou_{name}"] = per_class.get(name, {}).get("iou")
    return line | _note(info)


def _line(model: str, info: ModelInfo, metrics: Sequence[str]) -> dict[str, Any]:
    """The scores are None for a model whose test lacked rows or classes."""
    scores = info.results.get("metrics", {})
    return {
        "model": model,
        "weights": "pretrained" if info.recipe.pretrained else "random",
        **{name: scores.get(name) for name in metrics},
    }


def _note(info: ModelInfo) -> dict[str, str]:
    if "no_headline" not in info.results:
        return {}
    return {NOTE: info.results["no_headline"]}
