"""The pictures that a checkpoint was trained on, so that it is never tested on them."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import binary_array, write_parquet
from structdamage.matching.lookup import Collection, Queries, look_up
from structdamage.models.checkpoint import SEEN, Checkpoint
from structdamage.models.seen import SCHEMA, read_seen
from structdamage.storage import digest
from structdamage.train.selection import Example

_SIDE = 16  # a quarter of the signature; a false match only costs a test row


def remember(
    dataset: Dataset, examples: list[Example], parent: Checkpoint | None, folder: Path
) -> None:
    signatures = _signatures(dataset, [example.id for example in examples])
    columns = {
        "key": [_key(example.id, example.source_sha256) for example in examples],
        "signature": binary_array([signature.tobytes() for signature in signatures]),
        "redistributable": [example.shard.terms.redistributable for example in examples],
    }
    tables = [pa.table(columns, schema=SCHEMA)]
    if parent:
        tables.append(read_seen(parent))
    write_parquet(folder / SEEN, SCHEMA, tables)


def reasons_to_leave_out(
    checkpoint: Checkpoint, dataset: Dataset, examples: list[Example]
) -> list[str | None]:
    """For each example, why it would not be a fair test of this checkpoint, if it would not."""
    manifest = dataset.manifest("id", "source_sha256", "duplicate_of", "group").to_pylist()
    entries = [entry for entry in manifest if entry["source_sha256"]]
    signatures = np.zeros((len(entries), _SIDE, _SIDE), np.int8)
    place = {entry["id"]: index for index, entry in enumerate(entries)}
    tested = [example.id for example in examples]
    signatures[[place[name] for name in tested]] = _signatures(dataset, tested)
    keys = [_key(entry["id"], entry["source_sha256"]) for entry in entries]

    seen_rows = set()
    seen_groups = set()
    for match in look_up(Queries(keys=keys, signatures=signatures), _collection_of(checkpoint)):
        if match.is_same:
            entry = entries[match.query]
            seen_rows.add(entry["duplicate_of"] or entry["id"])
            seen_groups.add(entry["group"])
    repackaged = {name for credit in checkpoint.info.credits for name in credit.contains}

    def reason(example: Example) -> str | None:
        if example.id in seen_rows:
            return "trained on"
        if example.group in seen_groups:
            return "related to a training picture"
        if example.source in repackaged:
            return "repackaged by a training source"
        return None

    return [reason(example) for example in examples]


def _collection_of(checkpoint: Checkpoint) -> Collection:
    """A checkpoint knows no ids, so its keys stand for them."""
    seen = read_seen(checkpoint).to_pydict()
    with_signature = {key: data for key, data in zip(seen["key"], seen["signature"]) if data}
    signatures = np.frombuffer(b"".join(with_signature.values()), np.int8)
    return Collection(
        ids_with_key={key: [key] for key in seen["key"]},
        ids=list(with_signature),
        signatures=signatures.reshape(-1, _SIDE, _SIDE),
    )


def _key(row_id: str, sha256: str) -> str:
    """Tells a file, or a part of one, without naming it."""
    _, _, part_of_file = row_id.partition("#")
    return digest(sha256, part_of_file)


def _signatures(dataset: Dataset, row_ids: list[str]) -> np.ndarray:
    ids, signatures = dataset.signatures()
    place = {name: index for index, name in enumerate(ids)}
    return signatures[:, :_SIDE, :_SIDE][[place[name] for name in row_ids]]
