"""Choose the rows that a format can hold, and write them on all cores."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import msgspec

from structdamage.cards.dataset_card import attribution, credited
from structdamage.csvfile import as_csv
from structdamage.dataset.info import ATTRIBUTION, rows_by_split
from structdamage.dataset.reader import Dataset, open_parquet
from structdamage.dataset.views import TASK_COLUMNS
from structdamage.errors import UserError, suggest
from structdamage.exports.formats import FORMATS, Exported, Format
from structdamage.licenses.terms import check_use
from structdamage.storage import Location, whole_folder
from structdamage.taxonomy import IDS
from structdamage.workers import Workers

_TERMS = ("id", "license", "attribution", "commercial_use", "redistributable")
_READ = (
    *_TERMS,
    "image_id",
    "source",
    "image",
    "width",
    "height",
    "label",
    "damaged",
    "objects",
    "mask",
)


class ExportResult(msgspec.Struct):
    out: str
    tasks: list[str]
    rows: dict[str, int]  # by split
    left_out: dict[str, int]  # by reason
    polygon_iou: float | None  # of YOLO polygons with their masks, over all pixels
    worst_polygon_iou: float | None


def export(
    dataset: Location,
    *,
    format: str,
    out: Location,
    configs: Sequence[str] = (),
    use: str | None = None,
    workers: int | None = None,
) -> ExportResult:
    """A task view as the config picks the annotations: `damage` folders, `segmentation` polygons."""
    check_use(use)
    if format not in FORMATS:
        raise UserError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
    configs = [configs] if isinstance(configs, str) else configs
    opened, (kind, choices) = Dataset(dataset), FORMATS[format]
    selected = opened.info.select(configs)
    permitted = [shard for shard in selected if shard.terms.allows(use)]
    if views := set(configs) & set(TASK_COLUMNS):
        choices = [
            own for tasks in choices if (own := tuple(t for t in tasks if t in views))
        ] or choices
    available = {task for shard in permitted for task in shard.tasks}
    if not (tasks := next((own for own in choices if available.intersection(own)), None)):
        needed = " or ".join(task for own in choices for task in own)
        rows = f"row that allows --use {use}" if use else "row"
        raise UserError(
            f"No {rows} is annotated for {needed}. Choose another --format or --config."
        )
    shards = [shard for shard in permitted if set(tasks) & set(shard.tasks)]
    writer = kind(tasks, sorted({IDS[name] for shard in shards for name in shard.classes}))
    with whole_folder(Path(out)) as folder, Workers(workers) as pool:
        jobs = [
            (writer, opened.file(shard.path), group, shard.split, folder)
            for shard in shards
            for group in range(opened.parquet(shard.path).num_row_groups)
        ]
        exported = [entry for part in pool.map(_export_group, jobs, "Exporting") for entry in part]
        writer.finish(exported, folder)
        terms = ([entry.file, *(entry.row[key] for key in _TERMS)] for entry in exported)
        (folder / "licenses.csv").write_bytes(as_csv(["file", *_TERMS], terms).encode())
        (folder / ATTRIBUTION).write_bytes(attribution(credited(opened.info, shards)).encode())
    left_out = Counter[str]()
    for shard in selected:
        if shard not in shards:
            reason = (
                f"not annotated for {' or '.join(tasks)}"
                if shard in permitted
                else f"forbid --use {use}"
            )
            left_out[reason] += shard.rows
    overlaps = [entry.overlap for entry in exported if entry.overlap and entry.overlap[1]]
    pooled = sum(a for a, _ in overlaps) / sum(b for _, b in overlaps) if overlaps else None
    worst = min((a / b for a, b in overlaps), default=None)
    return ExportResult(str(out), list(tasks), rows_by_split(shards), dict(left_out), pooled, worst)


def _export_group(job: tuple[Format, Path, int, str, Path]) -> list[Exported]:
    writer, path, group, split, out = job
    exported = []
    batches = open_parquet(path).iter_batches(16, [group], list(_READ), use_threads=False)
    for row in (row for batch in batches for row in batch.to_pylist()):
        # Unique even ignoring case, and free of the source's own words such as "test".
        stem = f"{re.sub(r'[^a-z0-9]', '', row['source'].lower())[:24]}_{row['image_id']}"
        exported.append(writer.write(row, split, stem, out))
        del row["mask"], row["objects"]
    return exported
