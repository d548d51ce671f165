"""The pictures that a checkpoint was trained on, so that it is never tested on them."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import binary_array, write_parquet
from structdamage.matching.candidates import best_matches
from structdamage.models.checkpoint import SEEN, Checkpoint
from structdamage.models.seen import SCHEMA, read_seen
from structdamage.storage import digest
from structdamage.train.selection import Example

_SIDE, _SAME = 16, 0.9  # a quarter of the signature; a false match only costs a test row


def _key(name: str, sha256: str) -> str:
    """Tells a file, or a part of one, without naming it."""
    return digest(sha256, name.partition("#")[2])


def _signatures(dataset: Dataset, examples: list[Example]) -> np.ndarray:
    ids, signatures = dataset.signatures()
    place = {name: index for index, name in enumerate(ids)}
    return signatures[:, :_SIDE, :_SIDE][[place[example.id] for example in examples]]


def remember(
    dataset: Dataset, examples: list[Example], parent: Checkpoint | None, folder: Path
) -> None:
    columns = [
        [_key(example.id, example.source_sha256) for example in examples],
        binary_array([signature.tobytes() for signature in _signatures(dataset, examples)]),
        [example.shard.terms.redistributable for example in examples],
    ]
    inherited = [read_seen(parent)] if parent else []
    write_parquet(folder / SEEN, SCHEMA, [pa.table(columns, schema=SCHEMA), *inherited])


def reasons_to_leave_out(
    checkpoint: Checkpoint, dataset: Dataset, examples: list[Example]
) -> list[str | None]:
    table = read_seen(checkpoint)
    keys = set(table["key"].to_pylist())
    manifest = dataset.manifest("id", "source_sha256", "duplicate_of", "group").to_pydict()
    entries = [e for e in zip(*manifest.values()) if e[1] and _key(e[0], e[1]) in keys]
    seen, groups = (
        {survivor or name for name, _, survivor, _ in entries},
        {entry[3] for entry in entries},
    )
    known = np.frombuffer(b"".join(filter(None, table["signature"].to_pylist())), np.int8)
    matches = best_matches(known.reshape(-1, _SIDE, _SIDE), _signatures(dataset, examples), _SAME)
    seen |= {examples[index].id for index in matches.first}
    repackaged = {name for credit in checkpoint.info.credits for name in credit.contains}

    def reason(example: Example) -> str | None:
        if example.id in seen:
            return "trained on"
        if example.group in groups:
            return "related to a training picture"
        return "repackaged by a training source" if example.source in repackaged else None

    return [reason(example) for example in examples]
