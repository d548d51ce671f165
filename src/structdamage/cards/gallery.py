"""The pictures on the report: a few rows of each source, and a few sets of merged copies."""

import base64
from collections import defaultdict
from typing import Any, NamedTuple

from PIL import Image

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import BALANCED
from structdamage.harmonize.scanning.inputs import original_files
from structdamage.imaging.encode import decode_png
from structdamage.imaging.overlay import as_jpeg, preview
from structdamage.storage import digest
from structdamage.taxonomy import NAMES
from structdamage.workers import Workers

ManifestEntry = dict[str, Any]

SIDE_PX = 240
_EXAMPLES_PER_SOURCE = 4
_COPY_SETS_PER_SOURCE = 3
_COPIES_PER_SET = 3
_COLUMNS_DRAWN = ("image", "mask", "objects", "damaged", "damage_types")
_VERDICTS = {True: "damaged", False: "undamaged", None: "not labelled"}


class Thumbnail(NamedTuple):
    data_url: str
    caption: str


def choose_examples(entries: list[ManifestEntry], shards: list[Shard]) -> dict[str, list[str]]:
    """A few ids of each source, from its best annotated shard so that little has to be read."""
    best_last = sorted(shards, key=_merit)
    best_shard = {shard.pixel_source: shard.path for shard in best_last}
    ids_by_source = defaultdict(list)
    for entry in entries:
        if entry["shard"] and entry["shard"] == best_shard[entry["source"]]:
            ids_by_source[entry["source"]].append(entry["id"])
    # The digest shuffles them, the same way every time.
    return {
        source: sorted(ids, key=digest)[:_EXAMPLES_PER_SOURCE]
        for source, ids in ids_by_source.items()
    }


def _merit(shard: Shard) -> tuple[int, int, int]:
    """Most kinds of annotation, then enough rows, then the smallest file."""
    return (
        len(set(shard.tasks) - {BALANCED}),
        min(shard.rows, _EXAMPLES_PER_SOURCE),
        -shard.size_bytes,
    )


def choose_copy_sets(entries: list[ManifestEntry]) -> dict[str, list[ManifestEntry]]:
    """For each source a few survivors with their copies; those that pixels decided come first."""
    merged = [entry for entry in entries if entry["duplicate_of"]]
    merged.sort(key=lambda entry: entry["reason"] != "same-picture")
    survivors_by_source: dict[str, set[str]] = defaultdict(set)
    copies_by_survivor: dict[str, list[ManifestEntry]] = defaultdict(list)
    for entry in merged:
        survivor = entry["duplicate_of"]
        shown = survivors_by_source[entry["source"]]
        if survivor not in shown and len(shown) >= _COPY_SETS_PER_SOURCE:
            continue
        if len(copies_by_survivor[survivor]) < _COPIES_PER_SET:
            shown.add(survivor)
            copies_by_survivor[survivor].append(entry)
    return dict(copies_by_survivor)


def draw_thumbnails(
    dataset: Dataset, examples: dict[str, list[str]], copy_sets: dict[str, list[ManifestEntry]]
) -> dict[str, Thumbnail]:
    """A thumbnail for each id of these."""
    row_ids = set(copy_sets).union(*examples.values())
    rows = list(dataset.rows_with_ids(row_ids, *_COLUMNS_DRAWN))
    # A merged copy is not in the dataset, so it is shown only while its raw file is there.
    if dataset.folder:
        copy_ids = {copy["id"] for copies in copy_sets.values() for copy in copies}
        for copy_id, data in original_files(dataset.folder, copy_ids):
            rows.append({"id": copy_id, "image": {"bytes": data}})
    with Workers() as pool:
        thumbnails = pool.map(_thumbnail, rows, "Drawing")
    return {row["id"]: thumbnail for row, thumbnail in zip(rows, thumbnails)}


def _thumbnail(row: dict[str, Any]) -> Thumbnail:
    """The row of a merged copy has nothing but its id and its picture."""
    objects = row.get("objects") or {"bbox": [], "category": []}
    boxes = [
        (xywh, class_id, NAMES[class_id])
        for xywh, class_id in zip(objects["bbox"], objects["category"])
    ]
    mask = decode_png(row["mask"]["bytes"]) if row.get("mask") else None
    picture = preview(row["image"]["bytes"], SIDE_PX, mask=mask, boxes=boxes)
    damage_names = ", ".join(NAMES[class_id] for class_id in row.get("damage_types", ()))
    return Thumbnail(
        data_url=as_data_url(picture),
        caption=damage_names or _VERDICTS[row.get("damaged")],
    )


def as_data_url(picture: Image.Image) -> str:
    encoded = base64.b64encode(as_jpeg(picture)).decode()
    return f"data:image/jpeg;base64,{encoded}"
