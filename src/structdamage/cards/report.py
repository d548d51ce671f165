"""One self-contained HTML page on a built dataset."""

import base64
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from structdamage.cards.dataset_card import class_counts
from structdamage.cards.render import render
from structdamage.dataset.info import rows_by_split
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import SPLITS
from structdamage.errors import UserError
from structdamage.harmonize.scanning.inputs import original_files
from structdamage.imaging.encode import decode_png
from structdamage.imaging.overlay import as_jpeg, preview
from structdamage.licenses.terms import combine
from structdamage.storage import Location, digest, whole_file
from structdamage.taxonomy import NAMES
from structdamage.workers import Workers

_SIDE, _EXAMPLES, _COPY_SETS, _COPIES, _PROBLEMS = 240, 4, 3, 3, 500
_SIGNATURE = b'<meta name="generator" content="structdamage">'


def report(dataset: Location, *, out: Location | None = None) -> Path:
    """Write the page to `out`, by default report.html in the dataset's folder, and return its path."""
    opened = Dataset(dataset)
    path = Path(out) if out else Path(opened.name if opened.folder else "") / "report.html"
    if path.exists() and _SIGNATURE not in path.read_bytes()[:500]:
        raise UserError(f"{path} exists and is no report of ours. Name another file with --out.")
    info = opened.info
    entries = opened.manifest(
        "id", "source", "status", "reason", "duplicate_of", "shard"
    ).to_pylist()
    examples, copies = _examples(entries, opened), _copy_sets(entries)
    pictures = _pictures(opened, examples, copies)
    surfaces, types = class_counts(info.shards)
    by_source, by_country, by_licence = Counter[str](), Counter[str](), Counter[str]()
    for shard in info.shards:
        by_source[shard.sources[0]] += shard.rows
        by_country[info.sources[shard.sources[0]].country or "Not stated"] += shard.rows
        by_licence[shard.terms.license] += shard.rows
    problems = [e for e in entries if e["reason"] and e["status"] != "duplicate"]
    problems.sort(key=lambda entry: ("rejected", "kept", "skipped").index(entry["status"]))
    page = render(
        "report.html",
        info=info,
        terms=combine(shard.terms for shard in info.shards),
        splits=SPLITS,
        configs={name: rows_by_split(shards) for name, shards in info.configs().items()},
        charts={
            "Surface": surfaces,
            "Damage class": types,
            "Source": by_source,
            "Country of the source": by_country,
            "Licence": by_licence,
        },
        examples=examples,
        copies=copies,
        pictures=pictures,
        problems=problems[:_PROBLEMS],
        problem_counts=Counter((e["status"], e["reason"].partition(":")[0]) for e in problems),
    )
    with whole_file(path) as partial:
        partial.write_bytes(page.encode())
    return path


def _examples(entries: list[dict[str, Any]], dataset: Dataset) -> dict[str, list[str]]:
    """A few rows of each source, from its best annotated shard so that little has to be read."""
    best = {}
    for shard in sorted(
        dataset.info.shards, key=lambda s: (len(s.tasks), min(s.rows, _EXAMPLES), -s.size_bytes)
    ):
        best[shard.sources[0]] = shard.path
    rows = defaultdict(list)
    for entry in entries:
        if entry["shard"] and entry["shard"] == best[entry["source"]]:
            rows[entry["source"]].append(entry["id"])
    return {source: sorted(ids, key=digest)[:_EXAMPLES] for source, ids in rows.items()}


def _copy_sets(entries: list[dict[str, Any]]) -> dict[str, list[dict[str, Any]]]:
    """For each source a few survivors with their copies; those that pixels decided come first."""
    merged = [entry for entry in entries if entry["duplicate_of"]]
    chosen: dict[str, dict[str, None]] = defaultdict(dict)
    sets: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for entry in sorted(merged, key=lambda entry: entry["reason"] != "same-picture"):
        own, survivor = chosen[entry["source"]], entry["duplicate_of"]
        if (survivor in own or len(own) < _COPY_SETS) and len(sets[survivor]) < _COPIES:
            own[survivor] = None
            sets[survivor].append(entry)
    return {survivor: own for survivor, own in sets.items() if own}


def _pictures(
    dataset: Dataset, examples: dict[str, list[str]], copies: dict[str, list[dict[str, Any]]]
) -> dict[str, tuple[str, str]]:
    """A data URL and a caption for each id."""
    drawn = {name for names in examples.values() for name in names}
    rows = list(
        dataset.rows_with_ids(
            {*drawn, *copies}, "image", "mask", "objects", "damaged", "damage_types"
        )
    )
    # A merged copy is not in the dataset, so it is shown only while its raw file is there.
    wanted = {entry["id"] for own in copies.values() for entry in own}
    for name, data in original_files(dataset.folder, wanted) if dataset.folder else ():
        rows.append({"id": name, "image": {"bytes": data}})
    with Workers() as pool:
        return dict(zip((row["id"] for row in rows), pool.map(_picture, rows, "Drawing")))


def _picture(row: dict[str, Any]) -> tuple[str, str]:
    objects = row.get("objects") or {"bbox": [], "category": []}
    boxes = [(bbox, n, NAMES[n]) for bbox, n in zip(objects["bbox"], objects["category"])]
    mask = decode_png(row["mask"]["bytes"]) if row.get("mask") else None
    data = base64.b64encode(as_jpeg(preview(row["image"]["bytes"], _SIDE, mask, boxes))).decode()
    verdict = {True: "damaged", False: "undamaged", None: "not labelled"}[row.get("damaged")]
    return f"data:image/jpeg;base64,{data}", ", ".join(
        NAMES[n] for n in row.get("damage_types", ())
    ) or verdict
