"""The pictures that a checkpoint has seen, so that it is never tested on them."""

from collections.abc import Container
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from structdamage.dataset.content import part_of_file
from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import binary_array, write_parquet
from structdamage.matching.lookup import Collection, Queries, look_up
from structdamage.models.checkpoint import SEEN, Checkpoint
from structdamage.models.seen import SCHEMA, read_seen
from structdamage.storage import digest
from structdamage.train.examples import Example
from structdamage.train.relatives import Relatives
from structdamage.train.selection import Selection

_SIDE = 16  # a quarter of the signature; a false match only costs test rows
VALIDATED_ON = "validated on"
RELATED_TO_VALIDATION = "related to a validation picture"


class _SeenRows(NamedTuple):
    """Ids in the dataset at hand, whatever the pictures were called when the model saw them."""

    training: set[str]
    validation: set[str]


def remember(selection: Selection, parent: Checkpoint | None, folder: Path) -> None:
    examples = [*selection.train, *selection.validation]
    signatures = _signatures(selection.dataset, [example.id for example in examples])
    columns = {
        "key": [_key(example.id, example.source_sha256) for example in examples],
        "signature": binary_array([signature.tobytes() for signature in signatures]),
        "redistributable": [example.shard.terms.redistributable for example in examples],
        "validation": [place >= len(selection.train) for place in range(len(examples))],
    }
    tables = [pa.table(columns, schema=SCHEMA)]
    if parent:
        tables.append(read_seen(parent))
    write_parquet(folder / SEEN, SCHEMA, tables)


def reasons_to_leave_out(
    checkpoint: Checkpoint, dataset: Dataset, examples: list[Example]
) -> list[str | None]:
    """For each example, why it would not be a fair test of this checkpoint, if it would not."""
    relatives = Relatives(dataset)
    seen = _seen_rows(checkpoint, dataset, among=relatives.of(example.id for example in examples))
    related_to_training = relatives.of(seen.training)
    related_to_validation = relatives.of(seen.validation)
    credits = [credit for credit in checkpoint.info.credits if credit.gave_rows]
    seen_sources = {credit.name for credit in credits}
    repackaged = {name for credit in credits for name in credit.contains}

    def reason(example: Example) -> str | None:
        if example.id in seen.training:
            return "trained on"
        if example.id in related_to_training:
            return "related to a training picture"
        if example.source in repackaged:
            return "repackaged by a training source"
        if seen_sources.intersection(dataset.info.sources[example.source].contains):
            return "from a source that repackages a training source"
        if example.id in seen.validation:
            return VALIDATED_ON
        if example.id in related_to_validation:
            return RELATED_TO_VALIDATION
        return None

    return [reason(example) for example in examples]


def _seen_rows(checkpoint: Checkpoint, dataset: Dataset, *, among: set[str]) -> _SeenRows:
    """A row was seen if its picture was, or the file of any copy that is merged into it."""
    memory = read_seen(checkpoint).to_pydict()
    collection = _collection_of(keys=memory["key"], signatures=memory["signature"])
    training_keys = {
        key for key, is_validation in zip(memory["key"], memory["validation"]) if not is_validation
    }

    manifest = dataset.manifest("id", "source_sha256", "duplicate_of").to_pylist()
    rows = [entry for entry in manifest if entry["id"] in among]
    copies = [entry for entry in manifest if entry["duplicate_of"] in among]
    entries = [*rows, *copies]
    signatures = np.zeros((len(entries), _SIDE, _SIDE), np.int8)  # a merged copy has none
    signatures[: len(rows)] = _signatures(dataset, [entry["id"] for entry in rows])
    keys = [
        _key_as_stored(entry["id"], entry["source_sha256"], stored=collection.ids_with_key)
        for entry in entries
    ]

    seen = _SeenRows(training=set(), validation=set())
    for match in look_up(Queries(keys=keys, signatures=signatures), collection):
        if not match.is_same:
            continue
        entry = entries[match.query]
        row_id = entry["duplicate_of"] or entry["id"]
        if match.id in training_keys:
            seen.training.add(row_id)
        else:
            seen.validation.add(row_id)
    return seen


def _collection_of(*, keys: list[str], signatures: list[bytes | None]) -> Collection:
    """A checkpoint knows no ids, so its keys stand for them."""
    with_signature = {key: data for key, data in zip(keys, signatures) if data}
    values = np.frombuffer(b"".join(with_signature.values()), np.int8)
    return Collection(
        ids_with_key={key: [key] for key in keys},
        ids=list(with_signature),
        signatures=values.reshape(-1, _SIDE, _SIDE),
    )


def _key(row_id: str, sha256: str) -> str:
    """Tells a file, or a part of one, without naming it."""
    return digest(sha256, part_of_file(row_id).removeprefix("#"))


def _key_as_stored(row_id: str, sha256: str, *, stored: Container[str]) -> str:
    """Before format version 3, all after the first # was taken for the part, in plain names too."""
    _, _, after_mark = row_id.partition("#")
    former_key = digest(sha256, after_mark)
    return former_key if former_key in stored else _key(row_id, sha256)


def _signatures(dataset: Dataset, row_ids: list[str]) -> np.ndarray:
    ids, signatures = dataset.signatures()
    place = {name: index for index, name in enumerate(ids)}
    return signatures[:, :_SIDE, :_SIDE][[place[name] for name in row_ids]]
