"""Before the first step: the whole recipe, the network to start from, and its description."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import torch
from msgspec.structs import replace

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.licenses.terms import Terms, combine
from structdamage.models.backbones import downloading_weights, starting_point
from structdamage.models.checkpoint import Checkpoint, is_checkpoint
from structdamage.models.hardware import why_not_compile
from structdamage.models.info import Credit, ModelInfo
from structdamage.models.presets import Preset
from structdamage.models.recipe import Recipe
from structdamage.storage import digest
from structdamage.train.selection import Selection
from structdamage.train.task import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plan:
    task: Task[Any, Any]
    recipe: Recipe  # with its defaults filled in
    preset: Preset
    parent: Checkpoint | None  # which is to be fine-tuned


class NewModel(NamedTuple):
    module: torch.nn.Module
    info: ModelInfo  # as yet without results and card fields


@dataclass(frozen=True, kw_only=True)
class _Start:
    """A network, and what comes with its weights."""

    module: torch.nn.Module
    mean: tuple[float, ...]
    std: tuple[float, ...]
    credits: list[Credit]
    pretrained: bool


def make_plan(task: Task[Any, Any], asked: Recipe) -> Plan:
    """What the user left open comes from the checkpoint to fine-tune, the preset or the task."""
    defaults = task.defaults
    name = str(asked.filled_from(defaults).model)
    parent = None
    if _names_a_checkpoint(task, name):
        parent = Checkpoint(name)
        if parent.info.task != task.name:
            raise UserError(
                f"{name} was trained to {parent.info.task}. Choose a --model that can {task.name}."
            )
        name = parent.info.architecture
        defaults = replace(defaults, image_size=parent.info.image_size)
    preset = task.preset(name)
    defaults = replace(defaults, learning_rate=preset.backbone.learning_rate)
    recipe = replace(asked.filled_from(defaults), model=preset.name).validated()
    task.check_recipe(recipe)
    if recipe.compile and why_not_compile():
        raise UserError(
            f"torch.compile fails here ({why_not_compile()}). Install a C compiler, or leave out"
            " --compile."
        )
    return Plan(task=task, recipe=recipe, preset=preset, parent=parent)


def _names_a_checkpoint(task: Task[Any, Any], name: str) -> bool:
    """An architecture's name stays that beside a folder so called, such as the run's own --out."""
    if not is_checkpoint(name):
        return False
    if Path(name).name != name:  # a path, or an id on the Hub
        return True
    try:
        task.preset(name)
    except UserError:
        return True
    log.info(f"--model {name} means the architecture. For the folder, write ./{name}.")
    return False


def new_model(plan: Plan, selection: Selection) -> NewModel:
    torch.manual_seed(plan.recipe.seed)
    if plan.parent:
        start = _from_checkpoint(plan, plan.parent, selection.classes)
    else:
        start = _from_preset(plan, selection.classes)
    credits = _distinct([*selection.credits(), *start.credits])
    info = ModelInfo(
        task=plan.task.name,
        target=selection.target.name,
        classes=selection.classes,
        recipe=replace(plan.recipe, pretrained=start.pretrained),
        mean=start.mean,
        std=start.std,
        terms=combine(credit.terms for credit in credits),
        credits=credits,
        dataset=_revision(selection.dataset),
        configs=selection.configs,
        held_out=selection.held_out,
        synthetic=selection.dataset.info.synthetic,
        traced=selection.dataset.info.tracing is not None,
        class_rows=selection.class_rows(),
    )
    plan.task.try_out(start.module, info)
    return NewModel(start.module, info)


def _from_checkpoint(plan: Plan, parent: Checkpoint, classes: list[str]) -> _Start:
    assert plan.recipe.image_size
    return _Start(
        module=plan.task.load(parent, classes=classes, image_size=plan.recipe.image_size),
        mean=parent.info.mean,
        std=parent.info.std,
        credits=[replace(credit, rows=0) for credit in parent.info.credits],
        pretrained=plan.recipe.pretrained,
    )


def _from_preset(plan: Plan, classes: list[str]) -> _Start:
    assert plan.recipe.image_size
    point = starting_point(plan.preset, pretrained=plan.recipe.pretrained)
    pretrained = point.weights is not None
    with downloading_weights(plan.preset):
        module = plan.task.create(
            plan.preset,
            class_count=len(classes),
            image_size=plan.recipe.image_size,
            pretrained=pretrained,
        )
    return _Start(
        module=module,
        mean=point.mean,
        std=point.std,
        credits=[point.weights] if point.weights else [],
        pretrained=pretrained,
    )


def _distinct(credits: Iterable[Credit]) -> list[Credit]:
    """A source that a parent learned from too is listed once: in its place there, with our rows."""
    distinct: dict[tuple[str, Terms], Credit] = {}
    for credit in credits:
        key = (credit.name, credit.terms)
        first = distinct.pop(key, credit)
        distinct[key] = replace(first, gave_rows=first.gave_rows or credit.gave_rows)
    return list(distinct.values())


def _revision(dataset: Dataset) -> str:
    if not dataset.commit:
        return f"local build {digest(dataset.info)}"
    repository, _, _ = dataset.name.partition("@")
    return f"{repository}@{dataset.commit}"
