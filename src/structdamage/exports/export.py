"""Choose the rows that a format can hold, and write them on all cores."""

import re
from collections import Counter
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import msgspec

from structdamage.cards.dataset_card import attribution
from structdamage.csvfile import as_csv
from structdamage.dataset.info import ATTRIBUTION, Shard, restricted_rows, rows_by_split
from structdamage.dataset.reader import Dataset, open_parquet
from structdamage.dataset.views import BUFFER, TASK_COLUMNS
from structdamage.errors import UserError, suggest
from structdamage.exports import outlines
from structdamage.exports.formats import FORMATS
from structdamage.exports.formats.base import COLUMNS_READ, Exported, Format, StoredRow
from structdamage.licenses.terms import check_use
from structdamage.storage import Location, whole_folder
from structdamage.taxonomy import IDS
from structdamage.workers import Workers

_LICENSE_COLUMNS = ("file", "id", "license", "attribution", "commercial_use", "redistributable")


class ExportResult(msgspec.Struct):
    out: str
    tasks: list[str]
    rows: dict[str, int]  # by split
    left_out: dict[str, int]  # by reason
    restricted: int  # exported rows that may not be passed on
    polygon_iou: float | None  # of YOLO polygons with their masks, over all pixels
    worst_polygon_iou: float | None


class _RowGroup(msgspec.Struct, kw_only=True):
    """One worker's task."""

    writer: Format
    shard_file: Path
    index: int
    split: str


def export(
    dataset: Location,
    *,
    format: str,
    out: Location,
    configs: Sequence[str] = (),
    use: str | None = None,
    workers: int | None = None,
) -> ExportResult:
    """Write a dataset for other tools, with each picture's licence and credit.

    The `buffer` split is left out, since its rows overlap those of two other splits.

    Args:
        dataset: A built folder, or ORG/NAME on the Hub.
        format: "imagefolder", "coco", "yolo" or "masks".
        out: A new or empty folder. It stays so if the export fails.
        configs: The configs or views to export; by default, the one that loads by default.
            A task view also picks the annotations: `damage` gives folders of damaged and
            undamaged pictures, and `segmentation` gives YOLO polygons.
        use: "commercial" or "redistribute", to leave out the rows whose terms forbid that.
        workers: The number of processes; by default, one for each core.

    Returns:
        The rows written to each split, those left out and why, how many may not be passed on, and
        for YOLO polygons how well they match their masks.

    Raises:
        UserError: The dataset cannot be opened; the format, a config or the use is unknown;
            `out` is not empty; or no row has annotations that the format can hold.
    """
    check_use(use)
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    if isinstance(configs, str):
        configs = [configs]
    opened = Dataset(dataset)
    selected = opened.info.select(configs)
    usable = [shard for shard in selected if shard.split != BUFFER]
    permitted = [shard for shard in usable if shard.terms.allows(use)]
    tasks = _choose_tasks(_task_choices(FORMATS[format], configs), permitted, use)
    shards = [shard for shard in permitted if set(tasks) & set(shard.tasks)]

    with whole_folder(Path(out)) as folder, Workers(workers) as pool:
        writer = FORMATS[format](folder=folder, tasks=tasks, class_ids=_class_ids(shards))
        exported: list[Exported] = []
        for images in pool.map(_export_row_group, _row_groups(opened, shards, writer), "Exporting"):
            exported += images
        writer.finish(exported)
        writer.write_file("licenses.csv", _license_table(exported).encode())
        writer.write_file(ATTRIBUTION, attribution(opened.info, shards).encode())

    overlaps = [image.overlap for image in exported if image.overlap and image.overlap.union_px]
    return ExportResult(
        out=str(out),
        tasks=list(tasks),
        rows=rows_by_split(shards),
        left_out=_left_out(selected, tasks, use),
        restricted=restricted_rows(shards),
        polygon_iou=outlines.pooled(overlaps).iou if overlaps else None,
        worst_polygon_iou=min((overlap.iou for overlap in overlaps), default=None),
    )


def _task_choices(format: type[Format], configs: Sequence[str]) -> list[tuple[str, ...]]:
    """The format's choices, narrowed to the task views among `configs` if it can hold any."""
    views = set(configs) & set(TASK_COLUMNS)
    narrowed = []
    for tasks in format.task_choices:
        asked_for = tuple(task for task in tasks if task in views)
        if asked_for:
            narrowed.append(asked_for)
    return narrowed or list(format.task_choices)


def _choose_tasks(
    choices: list[tuple[str, ...]], shards: list[Shard], use: str | None
) -> tuple[str, ...]:
    """The first choice for which some row is annotated."""
    available = {task for shard in shards for task in shard.tasks}
    for tasks in choices:
        if available.intersection(tasks):
            return tasks
    needed = " or ".join(task for tasks in choices for task in tasks)
    row = f"row that allows --use {use}" if use else "row"
    raise UserError(f"No {row} is annotated for {needed}. Choose another --format or --config.")


def _class_ids(shards: list[Shard]) -> list[int]:
    return sorted({IDS[name] for shard in shards for name in shard.classes})


def _row_groups(dataset: Dataset, shards: list[Shard], writer: Format) -> list[_RowGroup]:
    groups = []
    for shard in shards:
        file = dataset.file(shard.path)
        for index in range(open_parquet(file).num_row_groups):
            groups.append(_RowGroup(writer=writer, shard_file=file, index=index, split=shard.split))
    return groups


def _export_row_group(group: _RowGroup) -> list[Exported]:
    batches = open_parquet(group.shard_file).iter_batches(
        batch_size=16, row_groups=[group.index], columns=list(COLUMNS_READ), use_threads=False
    )
    exported = []
    for batch in batches:
        for row in batch.to_pylist():
            exported.append(group.writer.write(row, group.split, _file_stem(row)))
    return exported


def _file_stem(row: StoredRow) -> str:
    """Unique even ignoring case, and free of the source's own words such as "test"."""
    source = re.sub(r"[^a-z0-9]", "", row["source"].lower())
    return f"{source[:24]}_{row['image_id']}"


def _license_table(exported: list[Exported]) -> str:
    return as_csv(_LICENSE_COLUMNS, map(attrgetter(*_LICENSE_COLUMNS), exported))


def _left_out(selected: list[Shard], tasks: tuple[str, ...], use: str | None) -> dict[str, int]:
    """How many of the selected rows are not exported, by reason."""
    rows = Counter[str]()
    for shard in selected:
        if shard.split == BUFFER:
            rows["in the buffer between splits"] += shard.rows
        elif not shard.terms.allows(use):
            rows[f"forbid --use {use}"] += shard.rows
        elif not set(tasks) & set(shard.tasks):
            rows[f"not annotated for {' or '.join(tasks)}"] += shard.rows
    return dict(rows)
