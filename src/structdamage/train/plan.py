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
from structdamage.models.hardware import precision, processes, why_not_compile
from structdamage.models.info import Credit, ModelInfo, PrivateNames, model_allows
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
    start: "_Start"
    use: str | None  # that the model must allow


class NewModel(NamedTuple):
    module: torch.nn.Module
    info: ModelInfo  # as yet without results and card fields


@dataclass(frozen=True, kw_only=True)
class _Start:
    """What comes with the weights that a run starts from."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    credits: list[Credit]
    pretrained: bool  # false if they are random, or descend from random ones
    base_model: str


def make_plan(task: Task[Any, Any], asked: Recipe, *, use: str | None = None) -> Plan:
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
    defaults = replace(
        defaults, learning_rate=preset.learning_rate or preset.backbone.learning_rate
    )
    recipe = replace(asked.filled_from(defaults), model=preset.name).validated()
    task.check_recipe(recipe)
    if recipe.compile and why_not_compile():
        raise UserError(
            f"torch.compile fails here ({why_not_compile()}). Install a C compiler, or leave out"
            " --compile."
        )
    if recipe.cuda_graphs:
        _require_replayable(task, preset, recipe)
    start = _from_checkpoint(parent) if parent else _from_preset(preset, recipe)
    require_use(start.credits, use)
    return Plan(task=task, recipe=recipe, preset=preset, parent=parent, start=start, use=use)


def _require_replayable(task: Task[Any, Any], preset: Preset, recipe: Recipe) -> None:
    state = processes()
    problem = None
    if not task.can_replay(preset):
        problem = f"{preset.name} cannot be replayed"
    elif recipe.compile:
        problem = "it does not go with --compile"
    elif state.device.type != "cuda" or state.num_processes > 1:
        problem = "it needs a single process on an NVIDIA GPU"
    elif precision() == "fp16":
        problem = "it needs a GPU that has bfloat16"
    if problem:
        raise UserError(f"Leave out --cuda-graphs: {problem}.")


def require_use(credits: Iterable[Credit], use: str | None) -> None:
    """The rows are chosen to allow it, but the weights that a run starts from may not."""
    for credit in credits:
        if not model_allows(credit.terms, use):
            raise UserError(
                f"{credit.name} ({credit.terms.license}), which --model was made from, forbids"
                f" --use {use}. Choose another model."
            )


def _names_a_checkpoint(task: Task[Any, Any], name: str) -> bool:
    """An architecture's name stays that beside a folder so called, such as the run's own --out."""
    if not is_checkpoint(name):
        return False
    if Path(name).name != name:  # a path, or an id on the Hub
        return not task.is_foreign_model(name)
    try:
        task.preset(name)
    except UserError:
        return True
    log.info(f"--model {name} means the architecture. For the folder, write ./{name}.")
    return False


def new_model(plan: Plan, selection: Selection) -> NewModel:
    torch.manual_seed(plan.recipe.seed)
    module = _network(plan, selection.classes)
    start = plan.start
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
        dataset_repository=_repository(selection.dataset),
        base_model=start.base_model,
        configs=selection.configs,
        private=_private_names(selection, plan.parent),
        held_out=selection.held_out,
        synthetic=selection.dataset.info.synthetic,
        traced=selection.dataset.info.tracing is not None,
        class_rows=selection.class_rows(),
    )
    plan.task.try_out(module, info)
    return NewModel(module, info)


def _from_checkpoint(parent: Checkpoint) -> _Start:
    repository, _, _ = parent.name.partition("@")
    return _Start(
        mean=parent.info.mean,
        std=parent.info.std,
        credits=[replace(credit, rows=0) for credit in parent.info.credits],
        pretrained=parent.info.recipe.pretrained,
        base_model=repository if parent.commit else parent.info.base_model,
    )


def _from_preset(preset: Preset, recipe: Recipe) -> _Start:
    point = starting_point(preset, pretrained=recipe.pretrained)
    return _Start(
        mean=point.mean,
        std=point.std,
        credits=[point.weights] if point.weights else [],
        pretrained=point.weights is not None,
        base_model=point.repository,
    )


def _network(plan: Plan, classes: list[str]) -> torch.nn.Module:
    assert plan.recipe.image_size
    if plan.parent:
        return plan.task.load(plan.parent, classes=classes, image_size=plan.recipe.image_size)
    with downloading_weights(plan.preset):
        return plan.task.create(
            plan.preset,
            class_count=len(classes),
            image_size=plan.recipe.image_size,
            pretrained=plan.start.pretrained,
        )


def _private_names(selection: Selection, parent: Checkpoint | None) -> PrivateNames:
    """A parent's credits are inherited, and with them the names to keep private."""
    names = selection.private_names()
    if not parent:
        return names
    return replace(names, sources=tuple(sorted({*names.sources, *parent.info.private.sources})))


def _distinct(credits: Iterable[Credit]) -> list[Credit]:
    """A source that a parent learned from too is listed once: in its place there, with our rows."""
    distinct: dict[tuple[str, Terms], Credit] = {}
    for credit in credits:
        key = (credit.name, credit.terms)
        first = distinct.pop(key, credit)
        doubts = tuple(dict.fromkeys([*first.doubts, *credit.doubts]))
        distinct[key] = replace(first, gave_rows=first.gave_rows or credit.gave_rows, doubts=doubts)
    return list(distinct.values())


def _revision(dataset: Dataset) -> str:
    if not dataset.commit:
        return f"local build {digest(dataset.info)}"
    return f"{_repository(dataset)}@{dataset.commit}"


def _repository(dataset: Dataset) -> str:
    """A folder knows it too, if it was downloaded from the Hub."""
    if not dataset.commit:
        return dataset.info.repository
    repository, _, _ = dataset.name.partition("@")
    return repository
