"""Commands that read a built dataset, or pass it on."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli.options import AsJson, Configs, DatasetName, Remove, Use, WorkerCount
from structdamage.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from structdamage.exports.export import ExportResult
    from structdamage.publish.push import PushResult

app = typer.Typer()


@app.command()
def export(
    dataset: Annotated[
        str,
        typer.Argument(
            metavar="DATASET", help="A built folder, or ORG/NAME on the Hub. For onnx, a model."
        ),
    ],
    format: Annotated[Literal["imagefolder", "coco", "yolo", "masks", "onnx"], Option("--format")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    config: Configs = None,
    source: Annotated[
        list[str] | None, Option(metavar="NAME", help="Only this source; may be repeated.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Only these classes; a parent takes in its children."),
    ] = None,
    use: Use = None,
    rle: Annotated[bool, Option("--rle", help="COCO masks as run lengths, not polygons.")] = False,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Write the dataset for other tools, with each image's licence and credit; or a model."""
    from structdamage.workers import no_collection

    if format == "onnx":
        if config or source or classes or use or rle:
            raise structdamage.UserError("A model is exported whole. Give only --format and --out.")
        _export_model(dataset, out=out, as_json=as_json)
        return

    # Collecting garbage while the libraries load is a good part of a small export's time.
    with no_collection():
        result = structdamage.export(
            dataset,
            format=format,
            out=out,
            configs=config or (),
            sources=source or (),
            classes=classes or (),
            use=use,
            rle=rle,
            workers=workers,
        )
    if as_json:
        print_json(result)
    else:
        _show_export(result)


def _export_model(model: str, *, out: Path, as_json: bool) -> None:
    result = structdamage.export_onnx(model, out=out)
    if as_json:
        print_json(result)
    else:
        say(f"Its probabilities differ from torch's by at most {result.largest_difference:.1e}.")
        say(f"Wrote model.onnx and its card, which shows how to run it, to {out}.")


def _show_export(result: "ExportResult") -> None:
    print_table(["split", "images"], result.rows.items())
    if result.classes:
        print_table(["class", "id"], result.classes.items())
    for reason, count in result.left_out.items():
        say(f"Left out {count:,} rows: {reason}.")
    if result.classes_left_out:
        listed = ", ".join(f"{name} ({rows:,})" for name, rows in result.classes_left_out.items())
        say(
            f"Left out these classes (with their rows), which would read as background where nobody"
            f" looked for them: {listed}. Export them with --classes or --source."
        )
    if result.polygon_iou is not None:
        say(
            f"Polygons match their masks at IoU {result.polygon_iou:.4f}"
            f" (worst image {result.worst_polygon_iou:.4f})."
        )
    say(f"Wrote {' and '.join(result.tasks)} annotations to {result.out}.")
    if result.model_labelled:
        say(f"A model labelled {result.model_labelled:,} of its pictures; licenses.csv marks them.")
    for note in result.notes:
        say(f"Note: {note}")
    if result.restricted:
        say(
            f"Do not publish it: {result.restricted:,} of its pictures may not be passed on."
            " licenses.csv marks them, and --use redistribute leaves them out."
        )


@app.command()
def report(
    dataset: DatasetName,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: DATASET/report.html]")
    ] = None,
    config: Configs = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page with charts, overlays, copies, leaks and rejected files."""
    from structdamage.cards.report import write_report

    written = write_report(dataset, out=out, configs=config or ())
    if as_json:
        print_json({"out": str(written.path), "restricted": written.is_restricted})
    else:
        say(f"Wrote {written.path}.")


@app.command()
def push(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A built dataset or a trained model.")],
    repository: Annotated[str, Argument(metavar="REPO", help="ORG/NAME on the Hub.")],
    private: Annotated[
        bool, Option("--private", help="Create it private; refuse if it is public.")
    ] = False,
    tag: Annotated[str | None, Option(help="Tag the commit.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="List what would be sent, offline.")] = False,
    config: Configs = None,
    include_restricted: Annotated[
        bool,
        Option("--include-restricted", help="With --private: send rows that may not be shared."),
    ] = False,
    remove: Remove = None,
    as_json: AsJson = False,
) -> None:
    """Publish to the Hugging Face Hub, withholding and taking down what may not be shared."""
    result = structdamage.push(
        folder,
        repository,
        private=private,
        tag=tag,
        dry_run=dry_run,
        configs=config or (),
        include_restricted=include_restricted,
        remove=remove or (),
    )
    if as_json:
        print_json(result)
    else:
        _show_push(result, dry_run=dry_run)


def _show_push(result: "PushResult", *, dry_run: bool) -> None:
    if dry_run:
        print_table(["file", "bytes"], result.files.items())
    if result.withheld:
        rows = [
            [" + ".join(withheld.sources), withheld.config, withheld.rows, withheld.license]
            for withheld in result.withheld
        ]
        print_table(["withheld", "config", "rows", "terms that do not allow sharing"], rows)
    if result.rows:
        print_table(["config", "rows"], result.rows.items())
    if result.staying:
        print_table(["config from an earlier push", "rows that stay"], result.staying.items())
    size_mb = sum(result.files.values()) / 1e6
    amount = f"{len(result.files)} files, {size_mb:,.1f} MB"
    if dry_run:
        say(f"Would send {amount} to {result.repository}.")
    else:
        say(f"{result.repository} is at {result.commit} ({amount}).")
    if result.removed:
        say(f"Pictures removed from its current revision: {result.removed:,}.")
    if result.clear_history:
        say(
            "Its history, tags and other refs still hold what was removed. To clear them for good,"
            " which breaks every link to an earlier revision:"
        )
        for step in result.clear_history:
            say(f"  {step}")
