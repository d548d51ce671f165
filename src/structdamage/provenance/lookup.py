"""Find the row that an id or a picture stands for."""

import os
import unicodedata
from typing import Any, NamedTuple

import pyarrow.compute as pc

from structdamage.builders.files.photos import Photo
from structdamage.builders.files.reference import on_disk
from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import string_array
from structdamage.errors import UserError
from structdamage.matching.links import WITHIN, Relation
from structdamage.storage import Location
from structdamage.workers import Workers


class FoundRow(NamedTuple):
    id: str
    shard: str
    how: str


class Found(NamedTuple):
    rows: list[FoundRow]
    related: list[Relation]
    is_covered: bool  # the rows hold all of the picture, so their terms are all its terms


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


def by_image(dataset: Dataset, path: Location, *, trace: bool) -> Found:
    """The rows that are this picture or, failing that, those that it shares pixels with."""
    from structdamage.matching.lookup import Queries, collection_of, look_up
    from structdamage.matching.pictures import fingerprint_photos
    from structdamage.matching.relatives import related_in, stored_relations

    name = os.fspath(path)
    with Workers() as pool:
        scanned = fingerprint_photos([Photo(path=name, relative=name, file=on_disk(path))], pool)
        if scanned.unreadable:
            raise UserError(f"{name}: {scanned.unreadable[name].partition(': ')[2]}.")
        picture = scanned.pictures[0]
        queries = Queries(keys=[picture.sha256], signatures=scanned.signatures)
        matches = look_up(queries, collection_of(dataset, keys=queries.keys))
        how = {m.id: m.evidence.value for m in matches if m.evidence == matches[0].evidence}
        is_covered = bool(matches) and matches[0].is_same

        related = []
        if trace and is_covered:
            related = stored_relations(dataset, set(how))
        elif trace:
            related = related_in(dataset, {name: picture}, pool)
            if related:
                how = {
                    each.second if each.first == name else each.first: each.kind for each in related
                }
            is_covered = any(each.first == name and each.first_share >= WITHIN for each in related)

    entries = _entries(dataset, list(how))
    rows = [FoundRow(id=row, shard=entries[row]["shard"], how=how[row]) for row in how]
    return Found(rows=rows, related=related, is_covered=is_covered)


def _entry(dataset: Dataset, name: str) -> dict[str, Any] | None:
    return _entries(dataset, [name]).get(name)


def _entries(dataset: Dataset, ids: list[str]) -> dict[str, dict[str, Any]]:
    table = dataset.manifest("id", "status", "reason", "duplicate_of", "shard")
    table = table.filter(pc.is_in(table["id"], string_array(ids)))
    return {entry["id"]: entry for entry in table.to_pylist()}
