"""Find the row that an id or a picture stands for, without reading the dataset's pictures."""

import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow.compute as pc

from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import string_array
from structdamage.errors import BadInput, UserError
from structdamage.storage import Location


class FoundRow(NamedTuple):
    id: str
    shard: str
    how: str


def by_id(dataset: Dataset, name: str) -> list[FoundRow]:
    name = unicodedata.normalize("NFC", name.strip())
    entry = _entry(dataset, name) or _entry(dataset, name.replace("\\", "/"))
    if not entry:
        raise UserError(
            f"{dataset.name} has no id {name!r}. Ids read SOURCE/PATH, as in the manifest."
        )
    if entry["status"] == "kept":
        return [FoundRow(id=entry["id"], shard=entry["shard"], how="id")]
    if entry["status"] != "duplicate":
        raise UserError(f"{name} is no row of {dataset.name} ({entry['reason']}).")
    survivor = _entries(dataset, [entry["duplicate_of"]])[entry["duplicate_of"]]
    return [FoundRow(id=survivor["id"], shard=survivor["shard"], how=f"merged {name}")]


def by_image(dataset: Dataset, path: Location) -> list[FoundRow]:
    """The rows with the strongest kind of evidence that there is."""
    from structdamage.matching.batches import Decoder
    from structdamage.matching.fingerprint import signatures
    from structdamage.matching.lookup import Queries, collection_of, look_up

    decoder = Decoder()
    try:
        sha256, _ = decoder.decode(Path(path).read_bytes())
    except BadInput as problem:
        raise UserError(f"{path}: {problem.detail}.") from problem
    queries = Queries(keys=[sha256], signatures=signatures(decoder.thumbnails()))
    matches = look_up(queries, collection_of(dataset, keys=queries.keys))
    strongest = [match for match in matches if match.evidence == matches[0].evidence]
    entries = _entries(dataset, [match.id for match in strongest])
    return [
        FoundRow(id=match.id, shard=entries[match.id]["shard"], how=match.evidence.value)
        for match in strongest
    ]


def _entry(dataset: Dataset, name: str) -> dict[str, Any] | None:
    return _entries(dataset, [name]).get(name)


def _entries(dataset: Dataset, ids: list[str]) -> dict[str, dict[str, Any]]:
    table = dataset.manifest("id", "status", "reason", "duplicate_of", "shard")
    table = table.filter(pc.is_in(table["id"], string_array(ids)))
    return {entry["id"]: entry for entry in table.to_pylist()}
