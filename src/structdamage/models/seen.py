"""`trained-on.parquet`: the pictures that a checkpoint has seen, without their names."""

from pathlib import Path

import pyarrow as pa

from structdamage.dataset.reader import open_parquet
from structdamage.dataset.tables import binary_array, write_parquet
from structdamage.models.checkpoint import SEEN, Checkpoint

SCHEMA = pa.schema(
    {
        "key": pa.string(),
        "signature": pa.binary(),
        "redistributable": pa.bool_(),
        "validation": pa.bool_(),  # it chose the weights, but was not learned from
    }
)


def read_seen(checkpoint: Checkpoint) -> pa.Table:
    table = open_parquet(checkpoint.file(SEEN)).read()
    if "validation" in table.column_names:
        return table
    # Before format version 3, a checkpoint remembered only its training rows.
    return table.append_column("validation", pa.repeat(False, len(table)))


def write_public(checkpoint: Checkpoint, path: Path) -> None:
    """A signature is a kind of thumbnail, so restricted rows are remembered by key alone."""
    table = read_seen(checkpoint)
    pairs = zip(table["signature"].to_pylist(), table["redistributable"].to_pylist())
    public = binary_array([signature if is_free else None for signature, is_free in pairs])
    write_parquet(path, SCHEMA, [table.set_column(1, "signature", public)])
