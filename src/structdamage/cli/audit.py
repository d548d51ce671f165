"""`structdamage audit`: terms and credits, as a table, CSV or JSON."""

from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import structdamage
from structdamage.cli.options import AsJson, Configs, Use
from structdamage.cli.output import print_json, print_table, say

if TYPE_CHECKING:
    from structdamage.provenance.audit import Audit, Finding

app = typer.Typer()


@app.command()
def audit(
    dataset: Annotated[
        str,
        Argument(
            metavar="DATASET|MODEL", help="A built or trained folder, or ORG/NAME on the Hub."
        ),
    ],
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
    model: Annotated[
        bool, Option("--model", help="Take the model, where a Hub dataset has the same name.")
    ] = False,
    as_json: AsJson = False,
    as_csv: Annotated[bool, Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Licences and credits. With --use, exits with 1 if a row, or the model, forbids it."""
    result = structdamage.audit(
        dataset, id=id, image=image, use=use, configs=config or (), trace=trace, model=model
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
    if result.kind == "model":
        _show_model_verdict(result)
    elif result.use:
        all_rows = sum(finding.rows for finding in findings)
        forbidding = sum(finding.rows for finding in findings if not finding.allowed)
        say(f"\n{forbidding:,} of {all_rows:,} rows forbid --use {result.use}.")
        if not forbidding and not result.allowed:
            say("But they do not hold all of this picture, so its own terms are unknown.")


def _show_model_verdict(result: "Audit") -> None:
    say(f"\n{result.dataset} is a model, which takes the terms of all of these.")
    forbidding = [finding.sources[0] for finding in result.findings if finding.allowed is False]
    if forbidding:
        say(f"--use {result.use} is forbidden by {', '.join(forbidding)}.")
    elif result.use:
        is_doubted = any(finding.conflicts for finding in result.findings)
        say(
            f"They allow --use {result.use}{', but see the conflicts above' if is_doubted else ''}."
        )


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
