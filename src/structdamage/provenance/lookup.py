"""Find the row that an id or a picture stands for, from the manifest and the fingerprints."""

import hashlib
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import string_array
from structdamage.errors import BadInput, UserError
from structdamage.storage import Location

_SURE = 0.9  # distinct road frames reach 0.87


class Match(NamedTuple):
    id: str
    shard: str
    how: str


def by_id(dataset: Dataset, name: str) -> list[Match]:
    name = unicodedata.normalize("NFC", name.strip())
    entries = _entries(dataset, "id", [name]) or _entries(dataset, "id", [name.replace("\\", "/")])
    if not entries:
        raise UserError(
            f"{dataset.name} has no id {name!r}. Ids read SOURCE/PATH, as in the manifest."
        )
    if entries[0]["status"] not in ("kept", "duplicate"):
        raise UserError(f"{name} is no row of {dataset.name} ({entries[0]['reason']}).")
    return _rows(dataset, entries, "id" if entries[0]["status"] == "kept" else f"merged {name}")


def by_image(dataset: Dataset, path: Location) -> list[Match]:
    from structdamage.matching.batches import Decoder
    from structdamage.matching.candidates import best_matches
    from structdamage.matching.duplicates import SUSPECT
    from structdamage.matching.fingerprint import signatures

    data, decoder = Path(path).read_bytes(), Decoder()
    if same := _entries(dataset, "source_sha256", [hashlib.sha256(data).hexdigest()]):
        return _rows(dataset, same, "same file")
    try:
        decoder.decode(data)
    except BadInput as problem:
        raise UserError(f"{path}: {problem.detail}.") from problem
    ids, known = dataset.signatures()
    _, rows, scores = best_matches(known, signatures(decoder.thumbnails()), SUSPECT)
    sure = [ids[row] for row in rows[scores >= _SURE]]
    names, how = (
        (sure, "same fingerprint") if sure else ([ids[row] for row in rows], "similar only")
    )
    return sorted(
        _rows(dataset, _entries(dataset, "id", names), how), key=lambda m: names.index(m.id)
    )


def _entries(dataset: Dataset, column: str, values: list[str]) -> list[dict[str, Any]]:
    table = dataset.manifest(*{"id", "status", "reason", "duplicate_of", "shard", column})
    return table.filter(pc.is_in(table[column], string_array(values))).to_pylist()


def _rows(dataset: Dataset, entries: list[dict[str, Any]], how: str) -> list[Match]:
    if any(entry["duplicate_of"] for entry in entries):
        entries = _entries(
            dataset, "id", [entry["duplicate_of"] or entry["id"] for entry in entries]
        )
    return [Match(entry["id"], entry["shard"], how) for entry in entries]
