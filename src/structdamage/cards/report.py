"""One self-contained HTML page on a built dataset."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from structdamage.cards.dataset_card import all_doubts, mixed_terms
from structdamage.cards.figures import count_figures
from structdamage.cards.gallery import (
    ManifestEntry,
    choose_copy_sets,
    choose_examples,
    draw_thumbnails,
)
from structdamage.cards.link_gallery import draw_links
from structdamage.cards.render import render
from structdamage.cards.split_tables import class_split_columns, split_columns
from structdamage.dataset.folder import is_report
from structdamage.dataset.info import Info, Shard, rows_by_split, source_names
from structdamage.dataset.manifest import TURNED_AWAY
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.storage import Location, whole_file

_MANIFEST_COLUMNS = ("id", "source", "status", "reason", "duplicate_of", "shard")
_GRAVEST_STATUS_FIRST = ("rejected", "kept", "skipped")
_PROBLEMS_LISTED = 500

log = logging.getLogger(__name__)


class Report(NamedTuple):
    path: Path
    is_restricted: bool  # it shows or names pictures that may not be passed on


def report(dataset: Location, *, out: Location | None = None, configs: Sequence[str] = ()) -> Path:
    """Write one HTML page with charts, overlays, copies, links, leaks and rejected files.

    If it shows what may not be passed on, the page and a logged warning say so. A build that
    changes the dataset removes the reports in its folder.

    Args:
        dataset: A built folder, or ORG/NAME on the Hub.
        out: The file to write. By default it is report.html in the dataset's folder or, for a
            dataset on the Hub, in the working directory. An earlier report is replaced.
        configs: Only the rows of these configs or views. By default all rows.

    Returns:
        The path of the page.

    Raises:
        UserError: The dataset cannot be opened, a config is unknown, or
            `out` exists and is no report of ours.
    """
    return write_report(dataset, out=out, configs=configs).path


def write_report(dataset: Location, *, out: Location | None, configs: Sequence[str] = ()) -> Report:
    opened = Dataset(dataset)
    path = Path(out) if out else _default_path(opened)
    if path.exists() and not is_report(path):
        raise UserError(f"{path} exists and is no report of ours. Name another file with --out.")
    entries = opened.manifest(*_MANIFEST_COLUMNS).to_pylist()
    info = opened.info
    if configs:
        info = _narrowed(info, info.select(configs))
        entries = _entries_of(info, entries)
    is_restricted = _is_restricted(info, entries)
    page = _page(opened, info, entries, configs=configs, is_restricted=is_restricted)
    with whole_file(path) as partial:
        partial.write_bytes(page.encode())
    if is_restricted:
        log.warning(
            "Do not publish %s: it shows or names pictures that may not be passed on.", path
        )
    return Report(path=path, is_restricted=is_restricted)


def _is_restricted(info: Info, entries: list[ManifestEntry]) -> bool:
    shown = {*info.tallies, *source_names(info.shards), *(entry["source"] for entry in entries)}
    if any(not info.sources[name].terms.redistributable for name in shown):
        return True
    return any(str(entry["reason"]).startswith(TURNED_AWAY) for entry in entries)


def _default_path(dataset: Dataset) -> Path:
    folder = Path(dataset.name) if dataset.folder else Path()
    return folder / "report.html"


def _page(
    dataset: Dataset,
    info: Info,
    entries: list[ManifestEntry],
    *,
    configs: Sequence[str],
    is_restricted: bool,
) -> str:
    examples = choose_examples(entries, info.shards)
    copy_sets = choose_copy_sets(entries)
    problems = _problems(entries)
    return render(
        "report.html",
        info=info,
        is_restricted=is_restricted,
        splits=split_columns(info),
        class_split_columns=class_split_columns(info),
        mixed_terms=mixed_terms(info.shards),
        doubts=all_doubts(info),
        configs={
            name: rows_by_split(shards)
            for name, shards in info.configs().items()
            if name in (configs or [name])
        },
        chosen=configs,
        figures=count_figures(dataset, info.shards),
        examples=examples,
        copies=copy_sets,
        pictures=draw_thumbnails(dataset, examples, copy_sets),
        links=draw_links(dataset, entries),
        problems=problems[:_PROBLEMS_LISTED],
        problem_counts=Counter((entry["status"], _reason_code(entry)) for entry in problems),
    )


def _narrowed(info: Info, shards: list[Shard]) -> Info:
    """As if the dataset held only the sources of these shards. Their tallies stay whole."""
    names = {shard.pixel_source for shard in shards}
    return msgspec.structs.replace(
        info,
        shards=shards,
        tallies={name: tally for name, tally in info.tallies.items() if name in names},
        leaks=[leak for leak in info.leaks if leak.source in names],
        class_splits=[entry for entry in info.class_splits if entry.source in names],
    )


def _entries_of(info: Info, entries: list[ManifestEntry]) -> list[ManifestEntry]:
    """The rows of its shards, their merged copies, and its sources' other files."""
    paths = {shard.path for shard in info.shards}
    rows = {entry["id"] for entry in entries if entry["shard"] in paths}
    return [
        entry
        for entry in entries
        if entry["id"] in rows
        or entry["duplicate_of"] in rows
        or (entry["status"] in ("rejected", "skipped") and entry["source"] in info.tallies)
    ]


def _problems(entries: list[ManifestEntry]) -> list[ManifestEntry]:
    """Rejected files, then rows whose annotation was set aside, then skipped files."""
    problems = [entry for entry in entries if entry["reason"] and entry["status"] != "duplicate"]
    return sorted(problems, key=lambda entry: _GRAVEST_STATUS_FIRST.index(entry["status"]))


def _reason_code(entry: ManifestEntry) -> str:
    """A reason reads "code: detail"."""
    return entry["reason"].partition(":")[0]
