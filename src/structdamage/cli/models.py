"""Commands that train and use models."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli.options import AsJson, Configs, DatasetName, Use
from structdamage.cli.output import note_unreadable, print_json, print_table, say

app = typer.Typer()
train = typer.Typer(
    help="Train a model. Also runs under `accelerate launch -m structdamage`.", no_args_is_help=True
)
app.add_typer(train, name="train")

Out = Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")]
ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A trained folder, or ORG/NAME on the Hub.")
]
Classes = Annotated[list[str] | None, Option(metavar="A,B", help="The classes to learn.")]
HoldOut = Annotated[
    list[str] | None, Option(metavar="SOURCE", help="Train without it, and test on all of it.")
]
Base = Annotated[str | None, Option(help="An architecture, or a checkpoint to fine-tune.")]
Pretrained = Annotated[bool, Option(help="Start from pretrained weights.")]
Compile = Annotated[
    bool | None, Option("--compile/--no-compile", help="[default: for long runs on a GPU]")
]
Scale = Annotated[float | None, Option(help="Gives sizes in millimetres too.")]


def _train(context: typer.Context, name: str) -> Any:
    """Call the API with the command's own arguments."""
    arguments = {
        key: value
        for key, value in context.params.items()
        if value is not None and key != "as_json"
    }
    return getattr(structdamage, name)(configs=arguments.pop("config", ()), **arguments)


@train.command()
def classify(
    context: typer.Context,
    dataset: DatasetName,
    out: Out,
    target: Literal["surface", "damaged", "source-label"] = "surface",
    classes: Classes = None,
    config: Configs = None,
    use: Use = None,
    hold_out: HoldOut = None,
    balanced: Annotated[
        bool, Option("--balanced", help="Only the paper's balanced subset.")
    ] = False,
    model: Base = None,
    pretrained: Pretrained = True,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    compile: Compile = None,
    as_json: AsJson = False,
) -> None:
    """Learn a class for each picture."""
    _show_model(_train(context, "train_classifier"), out, as_json)


@train.command()
def segment(
    context: typer.Context,
    dataset: DatasetName,
    out: Out,
    classes: Classes = None,
    config: Configs = None,
    use: Use = None,
    hold_out: HoldOut = None,
    model: Base = None,
    pretrained: Pretrained = True,
    loss: Annotated[
        str | None, Option(help="ce, dice, gdice, focal, iou, cldice; joined by +.")
    ] = None,
    image_size: Annotated[int | None, Option(help="The side of the crops.")] = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int | None = None,
    seed: int | None = None,
    compile: Compile = None,
    as_json: AsJson = False,
) -> None:
    """Learn a class for each pixel; by default, crack."""
    _show_model(_train(context, "train_segmenter"), out, as_json)


@train.command()
def study(
    context: typer.Context,
    paper: Literal["structdamage", "nccd-pf", "pavementscapes", "crackevo"],
    dataset: DatasetName,
    out: Out,
    models: Annotated[
        list[str] | None, Option("--model", help="[default: all of the paper's]")
    ] = None,
    config: Configs = None,
    use: Use = None,
    pretrained: Pretrained = True,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    as_json: AsJson = False,
) -> None:
    """Run all the baselines of one paper, and write its tables."""
    tables = _train(context, "study")
    if _speaks() and as_json:
        print_json(tables)
    elif _speaks():
        for title, rows in tables.items():
            say(title)
            _print_rows(rows)


def _speaks() -> bool:
    """Of several processes, only the first."""
    return os.environ.get("RANK", "0") == "0"


def _print_rows(rows: list[dict[str, Any]]) -> None:
    print_table(list(rows[0]) if rows else [], (list(row.values()) for row in rows))


def _show_model(info: Any, out: Path, as_json: bool) -> None:
    if _speaks() and as_json:
        print_json(info)
    elif _speaks():
        _show_results(info.results)
        say(f"Wrote the model and its card to {out}.")


def _show_results(results: dict[str, Any]) -> None:
    say(f"Tested on {results['images']:,} pictures in {results['groups']:,} groups.")
    for key, words in (("left_out", "Left out"), ("kept_although", "Kept, although leaked")):
        for reason, count in results[key].items():
            say(f"{words}: {count:,} {reason}.")
    if "metrics" not in results:
        return
    rows = [{"metric": name, "value": value} for name, value in results["metrics"].items()]
    for row in rows if "intervals" in results else ():
        row["95% by group"] = "{:.4f} to {:.4f}".format(*results["intervals"][row["metric"]])
        row["from the source alone"] = results["source_only"][row["metric"]]
    _print_rows(rows)
    for key in ("class", "source"):
        _print_rows([{key: name, **row} for name, row in results[f"per_{key}"].items()])


@app.command()
def evaluate(
    model: ModelName,
    dataset: DatasetName,
    config: Configs = None,
    split: Annotated[str, Option(help="train, validation, test or all.")] = "test",
    source: Annotated[list[str] | None, Option(metavar="NAME", help="Only this source.")] = None,
    keep_seen: Annotated[
        bool, Option("--keep-seen", help="Score pictures that it trained on too.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For plots. [default: MODEL/evaluation]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Metrics and plots, leaving out the pictures that the model trained on."""
    results = structdamage.evaluate(
        model,
        dataset,
        configs=config or (),
        split=split,
        sources=source or (),
        keep_seen=keep_seen,
        out=out,
    )
    if _speaks() and as_json:
        print_json(results)
    elif _speaks():
        _show_results(results)
        say(f"Plots are in {results['plots']}.")


@app.command()
def predict(
    model: ModelName,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Folders or photos.")],
    out: Out,
    mm_per_px: Scale = None,
    width_limit: Annotated[float, Option(metavar="MM", help="Flag wider cracks.")] = 0.3,
    as_json: AsJson = False,
) -> None:
    """Labels, or masks, overlays and crack measurements."""
    result = structdamage.predict(
        model, paths, out=out, mm_per_px=mm_per_px, width_limit_mm=width_limit
    )
    note_unreadable(result.unreadable)
    if as_json:
        print_json(result)
        return
    _print_rows([dict(list(row.items())[:3]) for row in result.photos[:20]])
    if mm_per_px and result.cracks:
        over = sum(crack["over_limit"] for crack in result.cracks)
        say(f"{over:,} of {len(result.cracks):,} cracks are wider than {width_limit} mm.")
    say(f"Wrote the predictions for {len(result.photos):,} photos to {out}.")


@app.command()
def evolve(
    model: ModelName,
    frames: Annotated[
        Path, Argument(metavar="FRAMES", help="A folder of numbered frames, or a video.")
    ],
    out: Out,
    fps: Annotated[float | None, Option(help="Frames per second. [default: the video's]")] = None,
    mm_per_px: Scale = None,
    roi: Annotated[
        tuple[int, int, int, int] | None, Option(metavar="X Y W H", help="Look only here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Growth curves, leaving out what the first frame already shows."""
    growth = structdamage.evolve(model, frames, out=out, fps=fps, mm_per_px=mm_per_px, roi=roi)
    note_unreadable(growth.unreadable)
    if as_json:
        print_json(growth)
    else:
        _print_rows(growth.frames[:: len(growth.frames) // 20 + 1])
        say(f"Wrote growth.csv and growth.png to {out}.")
