"""Pictures that an earlier build turned or converted, read back from its shards.

Otherwise one more photo would have all others in its shard repaired again.
"""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from structdamage.dataset.tables import ParquetFile
from structdamage.errors import UserError


class Place(NamedTuple):
    shard_path: str
    row_group: int
    row: int


def reader(root: Path) -> Callable[[Place], bytes | None]:
    """It gives None if the shard is gone or damaged."""

    # Rows keep their order, and a new shard draws on an earlier one of each split at most.
    @lru_cache(maxsize=4)
    def pictures(shard_path: str, row_group: int) -> pa.ChunkedArray | None:
        try:
            file = ParquetFile(root / shard_path)
            return file.read_row_group(row_group, ["image"], use_threads=False)["image"]
        except (UserError, FileNotFoundError):
            return None

    def read(place: Place) -> bytes | None:
        column = pictures(place.shard_path, place.row_group)
        return None if column is None else column[place.row]["bytes"].as_py()

    return read
