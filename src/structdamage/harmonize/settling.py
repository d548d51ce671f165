"""From records to the rows that stay, with their links and their terms."""

from typing import NamedTuple

from structdamage.dataset.info import Tracing
from structdamage.errors import UserError
from structdamage.harmonize.annotations.merge import merge_copies
from structdamage.harmonize.inheritance import inherit_terms
from structdamage.harmonize.linking import link_rows
from structdamage.harmonize.records import Row
from structdamage.harmonize.scanning.inputs import Inputs
from structdamage.harmonize.withdrawal import Withdrawals
from structdamage.harmonize.workspace import Workspace
from structdamage.matching.duplicates import Copies
from structdamage.matching.links import Link


class Settled(NamedTuple):
    rows: list[Row]
    links: list[Link]
    tracing: Tracing | None
    withdrawals: Withdrawals
    advice: list[str]


def settle_rows(inputs: Inputs, copies: Copies, workspace: Workspace) -> Settled:
    withdrawals = Withdrawals(inputs, copies, workspace)
    must_merge = True
    # Again only if a withdrawn crop turns out to be merged with another source's copy of it.
    while must_merge:
        withdrawn = withdrawals.records
        rows = merge_copies(inputs.records, copies, inputs.sources, workspace.splits, withdrawn)
        links, tracing = link_rows(rows, inputs, copies, withdrawn, workspace)
        must_merge = withdrawals.spread(rows, links)

    # Before they go: withdrawing a picture must not free another source's copy of its terms.
    inherit_terms(rows, links, inputs.sources)
    advice = list(withdrawals.advice(rows, links))
    rows, links = withdrawals.remove_from(rows, links)
    if not rows:
        raise UserError(
            "Every picture is excluded, and a dataset cannot be empty. Delete its folder, and its"
            " repository if it was pushed."
        )
    return Settled(rows=rows, links=links, tracing=tracing, withdrawals=withdrawals, advice=advice)
