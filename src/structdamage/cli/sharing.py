"""Commands that read a built dataset, or pass it on."""

from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli.options import AsJson, Configs, DatasetName, Remove, Use, WorkerCount
from structdamage.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from structdamage.exports.export import ExportResult
    from structdamage.provenance.audit import Audit, Finding
    from structdamage.publish.push import PushResult

app = typer.Typer()


@app.command()
def audit(
    dataset: DatasetName,
    id: Annotated[str | None, Option("--id", help="One row, as SOURCE/PATH.")] = None,
    image: Annotated[
        Path | None, Option(metavar="FILE", help="One picture, or a copy, crop or version of it.")
    ] = None,
    use: Use = None,
    config: Configs = None,
    trace: Annotated[
        bool | None,
        Option(help="Search for the parents of --image. [default: unless on the Hub]"),
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Licences and credits. With --use, exits with 1 if any row forbids it."""
    result = structdamage.audit(
        dataset, id=id, image=image, use=use, configs=config or (), trace=trace
    )
    if as_json:
        print_json(result)
    elif as_csv:
        _print_findings_as_csv(result.findings)
    else:
        _show_audit(result)
    raise typer.Exit(1 if result.allowed is False else 0)


def _print_findings_as_csv(findings: "list[Finding]") -> None:
    from structdamage.csvfile import as_csv
    from structdamage.provenance.audit import Finding

    columns = Finding.__struct_fields__
    rows = map(attrgetter(*columns), findings)
    say(as_csv(columns, rows).rstrip("\n"))


def _show_audit(result: "Audit") -> None:
    findings = result.findings
    if not findings:
        say(f"The picture is not in {result.dataset}, so its terms are unknown.")
        if not Path(result.dataset).is_dir():
            say("A dataset on the Hub is searched for the parents of a crop only with --trace.")
        return
    for relation in result.related:
        say(str(relation))
    for finding in findings:
        _show_credits(finding)
    say("")
    _show_terms(findings)
    if result.use:
        all_rows = sum(finding.rows for finding in findings)
        forbidding = sum(finding.rows for finding in findings if not finding.allowed)
        say(f"\n{forbidding:,} of {all_rows:,} rows forbid --use {result.use}.")
        if not forbidding and not result.allowed:
            say("But they do not hold all of this picture, so its own terms are unknown.")


def _show_credits(finding: "Finding") -> None:
    if finding.id:
        say(f"{finding.id} ({finding.match})")
    else:
        say(" + ".join(finding.sources))
    texts_by_title = {
        "credit": [finding.attribution],
        "notice": finding.notices,
        "evidence": finding.evidence,
        "conflict": finding.conflicts,
    }
    for title, texts in texts_by_title.items():
        for text in texts:
            say(f"  {title:9}{text}")


def _show_terms(findings: "list[Finding]") -> None:
    """A table of the terms, then the meaning of each obligation in it."""
    from structdamage.licenses.terms import OBLIGATIONS

    rows = [
        [
            " + ".join(finding.sources),
            finding.rows,
            finding.license,
            finding.commercial_use,
            finding.redistributable,
            ", ".join(finding.obligations),
        ]
        for finding in findings
    ]
    print_table(["source", "rows", "license", "commercial", "shareable", "obligations"], rows)
    for duty, meaning in OBLIGATIONS.items():
        if any(duty in finding.obligations for finding in findings):
            say(f"{duty}: {meaning}")


@app.command()
def export(
    dataset: DatasetName,
    format: Annotated[Literal["imagefolder", "coco", "yolo", "masks"], Option("--format")],
    out: Annotated[Path, Option(metavar="DIR", help="A new or empty folder.")],
    config: Configs = None,
    use: Use = None,
    workers: WorkerCount = None,
    as_json: AsJson = False,
) -> None:
    """Write the dataset for other tools, with each image's licence and credit."""
    result = structdamage.export(
        dataset, format=format, out=out, configs=config or (), use=use, workers=workers
    )
    if as_json:
        print_json(result)
    else:
        _show_export(result)


def _show_export(result: "ExportResult") -> None:
    print_table(["split", "images"], result.rows.items())
    for reason, count in result.left_out.items():
        say(f"Left out {count:,} rows: {reason}.")
    if result.polygon_iou is not None:
        say(
            f"Polygons match their masks at IoU {result.polygon_iou:.4f}"
            f" (worst image {result.worst_polygon_iou:.4f})."
        )
    say(f"Wrote {' and '.join(result.tasks)} annotations to {result.out}.")


@app.command()
def report(
    dataset: DatasetName,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="[default: DATASET/report.html]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML page with charts, overlays, copies, leaks and rejected files."""
    path = str(structdamage.report(dataset, out=out))
    if as_json:
        print_json({"out": path})
    else:
        say(f"Wrote {path}.")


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
    """Publish to the Hugging Face Hub in one commit, withholding what may not be shared."""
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
    size_mb = sum(result.files.values()) / 1e6
    amount = f"{len(result.files)} files, {size_mb:,.1f} MB"
    if dry_run:
        say(f"Would send {amount} to {result.repository}.")
    else:
        say(f"{result.repository} is at {result.commit} ({amount}).")
