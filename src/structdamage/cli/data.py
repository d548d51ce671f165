"""Commands that make a dataset."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli.options import AsJson, Remove, WorkerCount
from structdamage.cli.output import note_unreadable, print_json, print_table, say

if TYPE_CHECKING:
    from structdamage.pipeline import BuildResult

app = typer.Typer()
Names = Annotated[list[str] | None, Argument(metavar="[NAME]...", show_default=False)]
Raw = Annotated[Path, Option(help="The folder with one folder for each source.")]
_LISTED = 10


@app.command()
def demo(
    folder: Annotated[Path, Option("--out", help="Where to draw and build.")] = Path("demo"),
    as_json: AsJson = False,
) -> None:
    """Draw a small synthetic dataset with planted copies, and build it."""
    _show_build(structdamage.demo(folder), as_json)


@app.command()
def sources(
    name: Annotated[str | None, Argument()] = None,
    as_json: AsJson = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the manual's page.")] = False,
) -> None:
    """List the catalogue, or describe one source."""
    entries = [source.summary() for source in structdamage.sources(name)]
    if as_json:
        print_json(entries)
    elif markdown:
        from structdamage.cards.catalogue_page import catalogue_page

        say(catalogue_page().rstrip("\n"))
    elif name:
        for key, value in entries[0].items():
            for line in value if isinstance(value, list) else [value]:
                if line not in ("", None):
                    say(f"{key:16} {line}")
    else:
        keys = ["name", "images", "license", "commercial_use", "redistributable", "established"]
        print_table([*keys[:-1], "layout"], ([entry[key] for key in keys] for entry in entries))


@app.command()
def download(names: Names = None, raw: Raw = Path("raw"), as_json: AsJson = False) -> None:
    """Fetch and verify sources; without names, the whole catalogue."""
    outcomes = structdamage.download(names or (), raw=raw)
    if as_json:
        print_json(outcomes)
    else:
        for outcome in outcomes:
            say(f"{outcome.source}: {outcome.status}. {outcome.message}".strip())
    # A gated source is a fault only for someone who asked for it.
    unmet = ("failed", "manual") if names else ("failed",)
    raise typer.Exit(2 if any(outcome.status in unmet for outcome in outcomes) else 0)


@app.command()
def build(
    names: Names = None,
    raw: Raw = Path("raw"),
    out: Annotated[Path, Option(help="The dataset's folder.")] = Path("structdamage"),
    splits: Annotated[
        Literal["grouped", "official"] | None,
        Option(
            help="official keeps published splits and all copies. [default: grouped, or as before]"
        ),
    ] = None,
    resplit: Annotated[bool, Option("--resplit", help="Forget the earlier splits.")] = False,
    remove: Remove = None,
    workers: WorkerCount = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Build every folder in --raw, or refresh the named ones and keep the rest."""
    result = structdamage.build(
        names or (),
        raw=raw,
        out=out,
        splits=splits,
        resplit=resplit,
        remove=remove or (),
        workers=workers,
        scheduler=scheduler,
    )
    _show_build(result, as_json)


def _show_build(result: "BuildResult", as_json: bool) -> None:
    from structdamage.dataset.views import SPLITS

    for text in result.advice:
        say(f"Note: {text}", remark=True)
    if result.moved:
        say(f"Note: new evidence or a pinned split moved {len(result.moved):,} rows:", remark=True)
        for name, (before, after) in list(result.moved.items())[:_LISTED]:
            say(f"  {name}: {before} -> {after}", remark=True)
    if as_json:
        print_json(result)
        return
    keys = ["kept", "merged", "repaired", "rejected", "skipped"]
    rows = [
        [name, *(getattr(tally, key) for key in keys)] for name, tally in result.sources.items()
    ]
    print_table(["source", *keys], [*rows, ["total", *map(sum, list(zip(*rows))[1:])]])
    if leaks := [leak for leak in result.leaks if leak.copies or leak.related]:
        header = ["official split", "images", "copies of training images", "related to them"]
        print_table(
            header, ([f"{k.source} {k.split}", k.images, k.copies, k.related] for k in leaks)
        )
    counts = (
        [name, *(own.get(split, 0) for split in SPLITS)] for name, own in result.configs.items()
    )
    print_table(["config", *SPLITS], counts)
    kind = "synthetic dataset" if result.synthetic else "dataset"
    say(f"Load the {kind} with: datasets.load_dataset({result.out!r})")


@app.command()
def dedup(
    paths: Annotated[list[Path], Argument(metavar="PATH...", help="Folders or images.")],
    against: Annotated[
        str | None, Option(metavar="DATASET", help="Look for them in this dataset.")
    ] = None,
    sheet: Annotated[Path | None, Option(help="Draw a sample of the copies on this PNG.")] = None,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Find copies of pictures. Changes no file; exits with 1 if there are any."""
    result = structdamage.dedup(paths, against=against, sheet=sheet, workers=workers)
    note_unreadable(result.unreadable)
    found = len(result.duplicates)
    if as_json:
        print_json(result)
    elif against:
        if result.held:
            print_table(["photo", "row", "split"], ([h.path, h.id, h.split] for h in result.held))
        say(f"{found:,} of {result.images:,} images are in {against}.")
    else:
        say("".join("\n  = ".join(names) + "\n" for names in result.duplicates))
        copies = sum(map(len, result.duplicates)) - found
        say(f"{result.images:,} images: {result.images - copies:,} pictures and {copies:,} copies.")
    raise typer.Exit(1 if found else 0)
