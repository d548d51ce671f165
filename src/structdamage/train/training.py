"""The public functions that train a model."""

import os
from collections.abc import Sequence
from pathlib import Path

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.models.info import ModelInfo
from structdamage.models.recipe import Recipe
from structdamage.storage import Location
from structdamage.train.plan import make_plan
from structdamage.train.run import run
from structdamage.train.selection import select
from structdamage.train.task import task_named


def train_model(
    task: str,
    dataset: Location,
    *,
    out: Location,
    target: str | None = None,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    balanced: bool = False,
    model: Location | None = None,
    pretrained: bool = True,
    loss: str | None = None,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    compile: bool | None = None,
    cuda_graphs: bool | None = None,
) -> ModelInfo:
    """Train a model for any task, test it, and write its weights and card to `out`.

    Args:
        task: A name that `structdamage train` takes: "classify", "detect" or "segment".
        dataset: A built folder, or ORG/NAME on the Hub.
        out: A new or empty folder, or that of the same run, which then resumes.
        target: The kind of label to learn from. By default the task's first.
        classes: The classes to learn. By default the task's choice.
        configs: The configs or views to take rows from. By default the dataset's first.
        use: "commercial" or "redistribute": the use that the rows must allow.
        hold_out: Sources to train without, and to test on in full.
        balanced: Only the StructDamage paper's balanced subset.
        model: An architecture, or a checkpoint to fine-tune. By default the task's.
        pretrained: Start an architecture from pretrained weights, if it has any.
        loss: For a task that has a choice of losses. By default the task's.
        image_size: The side of the model's input, in pixels. By default the task's.
        batch_size: For each process. By default the task's.
        epochs: The length of the run. By default the task's.
        max_steps: The length of the run in steps, in place of `epochs`.
        learning_rate: At its peak. By default the architecture's.
        patience: Stop after this many validations without progress.
        seed: For the first weights, the order of the rows, augmentation and dropout.
        compile: Use `torch.compile`.
        cuda_graphs: On one GPU, replay each step as a CUDA graph.

    Returns:
        The model's description, with its test results.

    Raises:
        UserError: If a name or a setting is wrong, no training row is left, a classifier's are
            all of one class, `out` holds anything else, the starting weights forbid `use`, or the
            loss diverges.
    """
    chosen = task_named(task)
    if loss is not None and chosen.defaults.loss is None:
        raise UserError(f"The task {task} has no choice of losses. Leave out `loss`.")
    selection = select(
        Dataset(dataset),
        chosen.target_named(target),
        classes=classes,
        configs=configs,
        use=use,
        hold_out=hold_out,
        balanced=balanced,
    )
    model = model or selection.target.default_model
    recipe = Recipe(
        # A Path is always a folder, but it forgets the ./ that would say so.
        model=os.path.abspath(model) if isinstance(model, os.PathLike) else model,
        pretrained=pretrained,
        loss=loss,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        compile=compile,
        cuda_graphs=cuda_graphs,
    )
    return run(make_plan(chosen, recipe, use=use), selection, out=Path(out))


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
    model: Location | None = None,
    pretrained: bool = True,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    compile: bool | None = None,
    cuda_graphs: bool | None = None,
) -> ModelInfo:
    """Train a model that gives each picture a class, test it, and write it to `out`.

    Args:
        dataset: A built folder, or ORG/NAME on the Hub.
        out: A new or empty folder, or that of the same run, which then resumes.
        target: "surface", "damaged", or "source-label" for the sources' own class names.
        classes: The classes to learn. By default all of the target's.
        configs: The configs or views to take rows from. By default the dataset's first.
        use: "commercial" or "redistribute": the use that the rows must allow.
        hold_out: Sources to train without, and to test on in full.
        balanced: Only the StructDamage paper's balanced subset.
        model: A preset, a timm name, or a checkpoint to fine-tune. By default MobileNetV2, and
            for "damaged" convnext-atto-max.
        pretrained: Start an architecture from pretrained weights, if it has any.
        image_size: The side that pictures are squashed to. By default 224, or the checkpoint's.
        batch_size: For each process. By default 32.
        epochs: The length of the run. By default 10.
        max_steps: The length of the run in steps, in place of `epochs`.
        learning_rate: At its peak. By default the architecture's.
        patience: Stop after this many validations without progress.
        seed: For the first weights, the order of the rows, augmentation and dropout.
        compile: Use `torch.compile`.
        cuda_graphs: On one GPU, replay each step as a CUDA graph.

    Returns:
        The model's description, with its test results.

    Raises:
        UserError: If a name or a setting is wrong, no training row is left, a classifier's are
            all of one class, `out` holds anything else, the starting weights forbid `use`, or the
            loss diverges.
    """
    return train_model(
        "classify",
        dataset,
        out=out,
        target=target,
        classes=classes,
        configs=configs,
        use=use,
        hold_out=hold_out,
        balanced=balanced,
        model=model,
        pretrained=pretrained,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        compile=compile,
        cuda_graphs=cuda_graphs,
    )


def train_segmenter(
    dataset: Location,
    *,
    out: Location,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    model: Location | None = None,
    pretrained: bool = True,
    loss: str | None = None,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    compile: bool | None = None,
    cuda_graphs: bool | None = None,
) -> ModelInfo:
    """Train a model that gives each pixel a class, test it, and write it to `out`.

    Args:
        dataset: A built folder, or ORG/NAME on the Hub.
        out: A new or empty folder, or that of the same run, which then resumes.
        classes: The classes to learn. By default crack, or without masks of it, all that have any.
        configs: The configs or views to take rows from. By default the dataset's first.
        use: "commercial" or "redistribute": the use that the rows must allow.
        hold_out: Sources to train without, and to test on in full.
        model: A preset, DECODER:ENCODER, or a checkpoint to fine-tune. By default
            unet-convnext-atto.
        pretrained: Start an architecture from pretrained weights, if it has any.
        loss: ce, dice, gdice, focal, iou or cldice, or several joined by +. By default "ce+dice".
        image_size: The side of the crops, a multiple of 32. By default 256, or the checkpoint's.
        batch_size: For each process. By default 8.
        epochs: The length of the run. By default 40.
        max_steps: The length of the run in steps, in place of `epochs`.
        learning_rate: At its peak. By default the architecture's.
        patience: Stop after this many validations without progress.
        seed: For the first weights, the order of the rows, augmentation and dropout.
        compile: Use `torch.compile`.
        cuda_graphs: On one GPU, replay each step as a CUDA graph.

    Returns:
        The model's description, with its test results.

    Raises:
        UserError: If a name or a setting is wrong, no training row is left, `out` holds anything
            else, the starting weights forbid `use`, or the loss diverges.
    """
    return train_model(
        "segment",
        dataset,
        out=out,
        classes=classes,
        configs=configs,
        use=use,
        hold_out=hold_out,
        model=model,
        pretrained=pretrained,
        loss=loss,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        compile=compile,
        cuda_graphs=cuda_graphs,
    )


def train_detector(
    dataset: Location,
    *,
    out: Location,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    model: Location | None = None,
    pretrained: bool = True,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    compile: bool | None = None,
    cuda_graphs: bool | None = None,
) -> ModelInfo:
    """Train a model that finds a box for each object, test it, and write it to `out`.

    Args:
        dataset: A built folder, or ORG/NAME on the Hub.
        out: A new or empty folder, or that of the same run, which then resumes.
        classes: The classes to learn. By default all that have boxes.
        configs: The configs or views to take rows from. By default the dataset's first.
        use: "commercial" or "redistribute": the use that the rows must allow.
        hold_out: Sources to train without, and to test on in full.
        model: A preset, a backbone of timm's, any detector of transformers, or a checkpoint to
            fine-tune. By default boxnet-convnext-atto.
        pretrained: Start an architecture from pretrained weights, if it has any.
        image_size: The side that pictures are squashed to, a multiple of 32. By default 512, or the
            checkpoint's.
        batch_size: For each process. By default 8.
        epochs: The length of the run. By default 40.
        max_steps: The length of the run in steps, in place of `epochs`.
        learning_rate: At its peak. By default the architecture's.
        patience: Stop after this many validations without progress.
        seed: For the first weights, the order of the rows, augmentation and dropout.
        compile: Use `torch.compile`.
        cuda_graphs: On one GPU, replay each step as a CUDA graph.

    Returns:
        The model's description, with its test results.

    Raises:
        UserError: If a name or a setting is wrong, no training row is left, `out` holds anything
            else, the starting weights forbid `use`, or the loss diverges.
    """
    return train_model(
        "detect",
        dataset,
        out=out,
        classes=classes,
        configs=configs,
        use=use,
        hold_out=hold_out,
        model=model,
        pretrained=pretrained,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        compile=compile,
        cuda_graphs=cuda_graphs,
    )
