"""`trained-on.parquet`: the pictures that a checkpoint has seen, without their names."""

from collections.abc import Container
from pathlib import Path

import pyarrow as pa

from structdamage.dataset.content import part_of_file
from structdamage.dataset.reader import open_parquet
from structdamage.dataset.tables import binary_array, write_parquet
from structdamage.models.checkpoint import SEEN, Checkpoint
from structdamage.storage import digest

SIGNATURE_SIDE = 16  # a quarter of a dataset's signature; a false match only costs test rows
SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "signature": pa.binary(),
        "redistributable": pa.bool_(),
        "validation": pa.bool_(),  # it chose the weights, but was not learned from
    }
)


def key_of(row_id: str, sha256: str, *, stored: Container[str] = ()) -> str:
    """Tells a file, or a part of one, without naming it.

    Format version 1 took all after the first # for the part, in plain names too. Such a key is
    given if it is among the `stored` ones.
    """
    _, _, after_mark = row_id.partition("#")
    former_key = digest(sha256, after_mark)
    if former_key in stored:
        return former_key
    return digest(sha256, part_of_file(row_id).removeprefix("#"))


def read_seen(checkpoint: Checkpoint) -> pa.Table:
    table = open_parquet(checkpoint.file(SEEN)).read()
    if "validation" in table.column_names:
        return table
    # In format version 1, a checkpoint remembered only its training rows.
    return table.append_column("validation", pa.repeat(False, len(table)))


def write_public(checkpoint: Checkpoint, path: Path) -> None:
    """A signature is a kind of thumbnail, so restricted rows are remembered by key alone."""
    table = read_seen(checkpoint)
    pairs = zip(table["signature"].to_pylist(), table["redistributable"].to_pylist())
    public = binary_array([signature if is_free else None for signature, is_free in pairs])
    write_parquet(path, SCHEMA, [table.set_column(1, "signature", public)])
