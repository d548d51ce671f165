"""Commands that use trained models, and the group of those that train them."""

from itertools import islice
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli import train
from structdamage.cli.options import AsJson, Configs, DatasetName
from structdamage.cli.output import note_unreadable, print_json, say
from structdamage.cli.scores import is_first_process, print_lines, show_results
from structdamage.cli.train import Out

app = typer.Typer()
app.add_typer(train.app, name="train")

ModelName = Annotated[
    str, Argument(metavar="MODEL", help="A trained folder, or ORG/NAME on the Hub.")
]
Scale = Annotated[float | None, Option(help="Gives sizes in millimetres too.")]

# Of a table that is also written to a file
_PRINTED_LINES = 20
_PRINTED_COLUMNS = 3
_PRINTED_GROWTH = ("frame", "time_s", "date", "length", "total_length", "opening")


@app.command()
def evaluate(
    model: ModelName,
    dataset: DatasetName,
    config: Configs = None,
    split: Annotated[str, Option(help="train, validation, test or all.")] = "test",
    source: Annotated[list[str] | None, Option(metavar="NAME", help="Only this source.")] = None,
    keep_seen: Annotated[
        bool, Option("--keep-seen", help="Score pictures that it has seen too.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For its files. [default: MODEL/evaluation]")
    ] = None,
    worst: Annotated[int, Option(metavar="N", help="Show so many pictures on the page.")] = 200,
    as_json: AsJson = False,
) -> None:
    """Metrics, plots and the worst pictures, leaving out those that the model has seen."""
    results = structdamage.evaluate(
        model,
        dataset,
        configs=config or (),
        split=split,
        sources=source or (),
        keep_seen=keep_seen,
        out=out,
        worst=worst,
    )
    if not is_first_process():
        return
    if as_json:
        print_json(results)
    else:
        show_results(results)
        say(f"Plots are in {results['plots']}.")
        say(
            f"Each picture's score is in {results['scores']}. To see the worst, open {results['page']}."
        )


@app.command()
def predict(
    model: ModelName,
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Folders or photos.")],
    out: Out,
    format: Annotated[
        Literal["coco", "yolo", "label-studio", "cvat"] | None,
        Option("--format", help="Write pre-labels for this tool instead."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(help="The least confidence of a box or crack. [default: from validation]"),
    ] = None,
    mm_per_px: Scale = None,
    width_limit: Annotated[float, Option(metavar="MM", help="Flag wider cracks.")] = 0.3,
    as_json: AsJson = False,
) -> None:
    """Labels, boxes, or masks and crack measurements; or pre-labels for a labelling tool."""
    result = structdamage.predict(
        model,
        paths,
        out=out,
        format=format,
        threshold=threshold,
        mm_per_px=mm_per_px,
        width_limit_mm=width_limit,
    )
    note_unreadable(result.unreadable)
    if as_json:
        print_json(result)
        return
    first_photos = result.photos[:_PRINTED_LINES]
    print_lines([dict(islice(line.items(), _PRINTED_COLUMNS)) for line in first_photos])
    if mm_per_px and result.cracks:
        over = sum(crack["over_limit"] for crack in result.cracks)
        say(f"{over:,} of {len(result.cracks):,} cracks are wider than {width_limit} mm.")
    say(f"Wrote the predictions for {len(result.photos):,} photos to {out}.")
    if result.next_step:
        say(f"The least certain come first.\n{result.next_step}")


@app.command()
def evolve(
    model: ModelName,
    frames: Annotated[
        Path, Argument(metavar="FRAMES", help="A video, or a folder of numbered or dated photos.")
    ],
    out: Out,
    fps: Annotated[float | None, Option(help="Frames per second. [default: the video's]")] = None,
    mm_per_px: Scale = None,
    roi: Annotated[
        tuple[int, int, int, int] | None, Option(metavar="X Y W H", help="Look only here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """How cracks grow and open, from frame to frame or from visit to visit."""
    growth = structdamage.evolve(model, frames, out=out, fps=fps, mm_per_px=mm_per_px, roi=roi)
    note_unreadable(growth.unreadable)
    if as_json:
        print_json(growth)
        return
    every = len(growth.frames) // _PRINTED_LINES + 1
    print_lines(
        [
            {name: value for name, value in line.items() if name.startswith(_PRINTED_GROWTH)}
            for line in growth.frames[::every]
        ]
    )
    for name, reason in growth.set_aside.items():
        say(f"Set aside {name}: {reason}.")
    if growth.onset_frame is None:
        say("No crack grew or opened.")
    else:
        say(f"Cracks grew or opened from frame {growth.onset_frame} on.")
    say(f"Wrote growth.csv and growth.png to {out}. Check them against overlay.jpg.")
