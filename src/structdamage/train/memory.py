"""The pictures that a checkpoint has seen, so that it is never tested on them."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from structdamage.dataset.tables import binary_array
from structdamage.fresh_process import in_fresh_process
from structdamage.matching.lookup import Collection, Queries, look_up
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import ModelInfo
from structdamage.models.seen import SCHEMA, SIGNATURE_SIDE, key_of, read_seen
from structdamage.train.examples import Example
from structdamage.train.row_index import RowIndex
from structdamage.train.selection import Selection

VALIDATED_ON = "validated on"
RELATED_TO_VALIDATION = "related to a validation picture"


class _SeenRows(NamedTuple):
    """Ids in the dataset at hand, whatever the pictures were called when the model saw them."""

    training: set[str]
    validation: set[str]


def pictures_seen(selection: Selection, parent: Checkpoint | None) -> pa.Table:
    """What the model of this run will remember."""
    examples = [*selection.train, *selection.validation]
    signatures = selection.index.signatures(example.id for example in examples)
    columns = {
        "key": [key_of(example.id, example.source_sha256) for example in examples],
        "signature": binary_array([signature.tobytes() for signature in signatures]),
        "redistributable": [example.shard.terms.redistributable for example in examples],
        "validation": [place >= len(selection.train) for place in range(len(examples))],
    }
    tables = [pa.table(columns, schema=SCHEMA)]
    if parent:
        tables.append(read_seen(parent).cast(SCHEMA))
    return pa.concat_tables(tables)


def reasons_to_leave_out(
    examples: list[Example], *, info: ModelInfo, memory: pa.Table, index: RowIndex
) -> list[str | None]:
    """For each example, why it would not be a fair test of the model, if it would not."""
    relatives = index.relatives
    seen = _seen_rows(
        memory.to_pydict(), index, among=relatives.of(example.id for example in examples)
    )
    related_to_training = relatives.of(seen.training)
    related_to_validation = relatives.of(seen.validation)
    credits = [credit for credit in info.credits if credit.gave_rows]
    seen_sources = {credit.name for credit in credits}
    repackaged = {name for credit in credits for name in credit.contains}

    def reason(example: Example) -> str | None:
        if example.id in seen.training:
            return "trained on"
        if example.id in related_to_training:
            return "related to a training picture"
        if example.source in repackaged:
            return "repackaged by a training source"
        if seen_sources.intersection(index.sources[example.source].contains):
            return "from a source that repackages a training source"
        if example.id in seen.validation:
            return VALIDATED_ON
        if example.id in related_to_validation:
            return RELATED_TO_VALIDATION
        return None

    return [reason(example) for example in examples]


def _seen_rows(memory: dict[str, list[Any]], index: RowIndex, *, among: set[str]) -> _SeenRows:
    """A row was seen if its picture was, or the file of any copy that is merged into it."""
    collection = _collection_of(keys=memory["key"], signatures=memory["signature"])
    training_keys = {
        key for key, is_validation in zip(memory["key"], memory["validation"]) if not is_validation
    }

    manifest = index.manifest.to_pylist()
    rows = [entry for entry in manifest if entry["id"] in among]
    copies = [entry for entry in manifest if entry["duplicate_of"] in among]
    entries = [*rows, *copies]
    # A merged copy has no signature.
    signatures = np.zeros((len(entries), SIGNATURE_SIDE, SIGNATURE_SIDE), np.int8)
    signatures[: len(rows)] = index.signatures(entry["id"] for entry in rows)
    keys = [
        key_of(entry["id"], entry["source_sha256"], stored=collection.ids_with_key)
        for entry in entries
    ]

    # The search needs faiss, which must stay out of a process that has torch.
    matches = in_fresh_process(look_up, Queries(keys=keys, signatures=signatures), collection)

    seen = _SeenRows(training=set(), validation=set())
    for match in matches:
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
        signatures=values.reshape(-1, SIGNATURE_SIDE, SIGNATURE_SIDE),
    )
