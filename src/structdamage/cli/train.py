"""`structdamage train`: a subcommand for each task of the registry, and one for the papers."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option

import structdamage
from structdamage.cli.options import AsJson, Configs, DatasetName, Use
from structdamage.cli.output import print_json, say
from structdamage.cli.scores import is_first_process, print_lines, show_results
from structdamage.train.tasks import TASKS, TaskEntry

app = typer.Typer(
    help="Train a model. Also runs under `accelerate launch -m structdamage`.", no_args_is_help=True
)

Out = Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")]
Classes = Annotated[list[str] | None, Option(metavar="A,B", help="The classes to learn.")]
HoldOut = Annotated[
    list[str] | None, Option(metavar="SOURCE", help="Train without it, and test on all of it.")
]
Base = Annotated[str | None, Option(help="An architecture, or a checkpoint to fine-tune.")]
Pretrained = Annotated[bool, Option(help="Start from pretrained weights.")]
Compile = Annotated[bool | None, Option("--compile/--no-compile", help="Use torch.compile.")]
CudaGraphs = Annotated[
    bool | None, Option("--cuda-graphs", help="On one GPU, replay each step as a CUDA graph.")
]


def _task_command(task: str, entry: TaskEntry) -> Callable[..., None]:
    """The one list of training options, cut to those that this task takes."""
    default_target = entry.targets[0] if entry.targets else None

    def command(
        dataset: DatasetName,
        out: Out,
        target: str | None = default_target,
        classes: Classes = None,
        config: Configs = None,
        use: Use = None,
        hold_out: HoldOut = None,
        balanced: bool = False,
        model: Base = None,
        pretrained: Pretrained = True,
        loss: str | None = None,
        image_size: int | None = None,
        batch_size: int | None = None,
        epochs: int | None = None,
        max_steps: int | None = None,
        learning_rate: float | None = None,
        patience: int = 5,
        seed: int = 0,
        compile: Compile = None,
        cuda_graphs: CudaGraphs = None,
        as_json: AsJson = False,
    ) -> None:
        info = structdamage.train_model(
            task,
            dataset,
            out=out,
            target=target,
            classes=classes or (),
            configs=config or (),
            use=use,
            hold_out=hold_out or (),
            balanced=balanced,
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
        if not is_first_process():
            return
        if as_json:
            print_json(info)
        else:
            show_results(info.results)
            say(f"Wrote the model and its card to {out}.")

    _fit_options(command, entry)
    return command


def _fit_options(command: Any, entry: TaskEntry) -> None:
    """Typer reads options off a function's signature and annotations, so those are edited."""
    annotations = command.__annotations__
    for name, text in entry.option_help.items():
        flag = f"--{name.replace('_', '-')}"
        annotations[name] = Annotated[annotations[name], Option(flag, help=text)]
    hidden = {"balanced", "loss"} - entry.option_help.keys()
    if entry.targets:
        annotations["target"] = Literal[entry.targets]
    else:
        hidden.add("target")
    signature = inspect.signature(command)
    offered = [option for option in signature.parameters.values() if option.name not in hidden]
    command.__signature__ = signature.replace(parameters=offered)


for _task, _entry in TASKS.items():
    app.command(_task, help=_entry.summary)(_task_command(_task, _entry))


@app.command()
def study(
    paper: Literal["structdamage", "nccd-pf", "pavementscapes", "crackevo", "generalisation"],
    dataset: DatasetName,
    out: Out,
    models: Annotated[
        list[str] | None, Option("--model", help="[default: all of the paper's]")
    ] = None,
    config: Configs = None,
    use: Use = None,
    task: Annotated[
        list[str] | None, Option(help="For generalisation. [default: all three]")
    ] = None,
    hold_out: Annotated[
        list[str] | None, Option(metavar="SOURCE", help="For generalisation. [default: each]")
    ] = None,
    validation_only: Annotated[
        bool,
        Option("--validation-only", help="For generalisation: test on validation rows alone."),
    ] = False,
    pretrained: Pretrained = True,
    loss: str | None = None,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    as_json: AsJson = False,
) -> None:
    """Run one paper's baselines, or hold out each source in turn, and write the tables."""
    tables = structdamage.study(
        paper,
        dataset,
        out=out,
        models=models or (),
        configs=config or (),
        use=use,
        tasks=task or (),
        hold_out=hold_out or (),
        validation_only=validation_only,
        pretrained=pretrained,
        loss=loss,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
    )
    if not is_first_process():
        return
    if as_json:
        print_json(tables)
    else:
        for title, lines in tables.items():
            say(title)
            print_lines(lines)
