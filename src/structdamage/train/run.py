"""A training run, from a dataset to a folder with weights, results and a card."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import torch

from structdamage.cards.model_card import write_model_card
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.licenses.terms import combine
from structdamage.models import architectures as models
from structdamage.models.checkpoint import (
    MODEL_INFO,
    Checkpoint,
    ModelInfo,
    Recipe,
    Task,
    is_checkpoint,
)
from structdamage.models.hardware import processes
from structdamage.models.presets import SEGMENTERS
from structdamage.storage import Location, digest
from structdamage.train.evaluation import job_for, score
from structdamage.train.loop import STATE, Trainer
from structdamage.train.losses import loss_named
from structdamage.train.memory import remember
from structdamage.train.selection import Selection, select

_RUN_KEY = ".run"
_DEFAULTS: dict[Task, dict[str, Any]] = {
    "classify": {"model": "MobileNetV2", "image_size": 224, "batch_size": 32, "epochs": 10},
    "segment": {
        "model": "unet-resnet34",
        "image_size": 256,
        "batch_size": 8,
        "epochs": 40,
        "loss": "ce+dice",
    },
}
log = logging.getLogger(__name__)


def train_classifier(
    dataset: Location,
    *,
    out: Location,
    target: str = "surface",
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    balanced: bool = False,
    **recipe: Any,
) -> ModelInfo:
    """`recipe` takes the fields of `Recipe`. Running it again resumes a run that was cut short."""
    selection = select(Dataset(dataset), target, classes, configs, use, hold_out, balanced)
    return run(selection, recipe, Path(out), use)


def train_segmenter(
    dataset: Location,
    *,
    out: Location,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    **recipe: Any,
) -> ModelInfo:
    """As `train_classifier`; the default class is crack."""
    return run(
        select(Dataset(dataset), "mask", classes, configs, use, hold_out), recipe, Path(out), use
    )


def run(
    selection: Selection, settings: dict[str, Any], out: Path, use: str | None = None
) -> ModelInfo:
    task: Task = "segment" if selection.target == "mask" else "classify"
    recipe, parent = completed_recipe(task, settings)
    rows = [
        [(e.shard.path, e.id) for e in part]
        for part in (selection.train, selection.validation, selection.test)
    ]
    state = processes()
    with state.main_process_first():
        key = digest(recipe, selection.target, selection.classes, rows, parent and parent.info)
        if _claim(out, key):
            return Checkpoint(out).info
        module, info = prepare(task, selection, recipe, parent)
    if blocking := [
        credit for credit in info.credits if use == "commercial" and not credit.terms.commercial_use
    ]:
        raise UserError(
            f"{blocking[0].name} ({blocking[0].terms.license}), which --model was made from, forbids"
            " --use commercial. Choose another model."
        )
    if state.is_main_process:
        _announce(selection, info)
    job = job_for(info, selection.dataset, selection.test, selection.train, selection.validation)
    info.steps = Trainer(module, job, recipe).fit(out)
    job.calibrate(module)
    if state.is_main_process:
        remember(selection.dataset, selection.train, parent, out)
        models.save(module, info, out)
    state.wait_for_everyone()
    # Official splits are for comparison with published scores, so their leaks stay in, counted.
    is_official = selection.dataset.info.splits == "official" or all(
        selection.dataset.info.sources[example.source].split == "official"
        for example in selection.test
    )
    keep_seen = is_official and not selection.held_out
    info.results = score(
        Checkpoint(out, info), module, selection.dataset, selection.test, keep_seen, out
    )
    shown = info.results.get("shown", {})
    info.results["shown"] = [
        f"{selection.dataset.info.sources[n].credit} ({terms})" for n, terms in shown.items()
    ]
    if state.is_main_process:
        write_model_card(info, out)
        info.save(out)
        (out / STATE).unlink()
    state.wait_for_everyone()
    return info


def completed_recipe(task: Task, settings: dict[str, Any]) -> tuple[Recipe, Checkpoint | None]:
    """The recipe with its defaults filled in, and the checkpoint that it starts from, if any."""
    given = {key: value for key, value in settings.items() if value is not None}
    name, parent = str(given.pop("model", _DEFAULTS[task]["model"])), None
    defaults = _DEFAULTS[task]
    if is_checkpoint(name):
        parent = Checkpoint(name)
        if parent.info.task != task:
            raise UserError(
                f"{name} was trained to {parent.info.task}. Choose a --model that can {task}."
            )
        name, defaults = (
            str(parent.info.recipe.model),
            defaults | {"image_size": parent.info.image_size},
        )
    name = models.architecture(task, name)
    # Networks without batch normalisation diverge at the usual rate.
    is_delicate = any(
        word in str(SEGMENTERS.get(name, name)) for word in ("vit_", "vgg16", "vgg19", "mit_")
    )
    defaults = defaults | {"model": name, "learning_rate": 1e-4 if is_delicate else 1e-3}
    try:
        recipe = msgspec.convert(defaults | given, Recipe)
    except msgspec.ValidationError as error:
        raise UserError(f"The recipe is not valid: {str(error).replace('`$.', '`')}.") from error
    if task == "segment" and (recipe.image_size or 0) % 32:
        raise UserError(
            f"--image-size must be a multiple of 32 for a segmenter, not {recipe.image_size}."
        )
    if task == "segment":
        loss_named(str(recipe.loss))
    return recipe, parent


def _claim(out: Path, key: str) -> bool:
    """Whether `out` holds this very run, finished. Anything else in it is never overwritten."""
    marker = out / _RUN_KEY
    is_ours = marker.is_file() and marker.read_text() == key
    if not is_ours and out.exists() and any(path != marker for path in out.iterdir()):
        raise UserError(
            f"{out} holds other files, or a run with other rows or settings. Choose another --out."
        )
    if not is_ours:
        out.mkdir(parents=True, exist_ok=True)
        marker.write_text(key)
    return (out / MODEL_INFO).exists()


def prepare(
    task: Task, selection: Selection, recipe: Recipe, parent: Checkpoint | None
) -> tuple[torch.nn.Module, ModelInfo]:
    assert recipe.model and recipe.image_size
    torch.manual_seed(recipe.seed)
    credits, dataset = selection.credits(), selection.dataset
    if parent:
        module, mean, std = (
            models.load(parent, selection.classes, recipe.image_size),
            parent.info.mean,
            parent.info.std,
        )
        credits += [msgspec.structs.replace(credit, rows=0) for credit in parent.info.credits]
    else:
        module, mean, std, base = models.create(
            task, recipe.model, len(selection.classes), recipe.image_size, recipe.pretrained
        )
        credits += [base] if base else []
        recipe = msgspec.structs.replace(recipe, pretrained=base is not None)
    credits = list({(credit.name, credit.terms): credit for credit in reversed(credits)}.values())[
        ::-1
    ]
    revision = f"{dataset.name.partition('@')[0]}@{dataset.commit}"
    return module, ModelInfo(
        task=task,
        target=selection.target,
        classes=selection.classes,
        recipe=recipe,
        mean=mean,
        std=std,
        terms=combine(credit.terms for credit in credits),
        credits=credits,
        dataset=revision if dataset.commit else f"local build {digest(dataset.info)}",
        configs=selection.configs,
        held_out=selection.held_out,
        synthetic=dataset.info.synthetic,
        class_rows=selection.class_rows(),
    )


def _announce(selection: Selection, info: ModelInfo) -> None:
    start = "pretrained" if info.recipe.pretrained else "random"
    log.info(
        "Training %s, from %s weights, to %s: %s.",
        info.recipe.model,
        start,
        info.task,
        ", ".join(info.classes),
    )
    sizes = (f"{len(rows):,}" for rows in (selection.train, selection.validation, selection.test))
    log.info(
        "Rows: %s train, %s validation, %s test, from %s.", *sizes, ", ".join(selection.configs)
    )
    for credit in info.credits:
        log.info(
            "  %s: %s%s",
            credit.name,
            f"{credit.rows:,} rows, " * bool(credit.rows),
            credit.terms.license,
        )
    for reason, count in (+selection.dropped).items():
        log.info("  Dropped %s rows of %s", f"{count:,}", reason)
    if info.untrained_classes:
        log.info("No training row has: %s.", ", ".join(info.untrained_classes))
    if not selection.validation:
        log.info("Without validation rows there is no early stopping and no calibration.")
    use = (
        "may be used commercially" if info.terms.commercial_use else "may not be used commercially"
    )
    log.info(
        "The model %s, and may %sbe published.", use, "" if info.terms.models_shareable else "not "
    )
