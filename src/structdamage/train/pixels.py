"""Pictures decoded once into plain files, which may be larger than memory."""

import io
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from structdamage.dataset.reader import Dataset, open_parquet
from structdamage.models.hardware import processes
from structdamage.storage import code_version, digest, user_cache, whole_file
from structdamage.train.examples import Example
from structdamage.workers import Workers

_OFFSET = np.dtype("<i8")  # a file starts with one for each of its rows


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What is stored of each row."""

    name: str  # different for each layout, since it names the files
    columns: list[str]
    # From those columns to arrays that are stored end to end. It is pickled for the workers.
    decode: Callable[[dict[str, Any]], list[np.ndarray]]


class _CacheFile(NamedTuple):
    shard: Path
    row_group: int
    layout: Layout
    path: Path


class PixelCache:
    """A file for each row group that holds an example. A subclass reads its own layout back."""

    def __init__(self, dataset: Dataset, examples: Iterable[Example], layout: Layout) -> None:
        row_groups = {(example.shard.path, example.row_group) for example in examples}
        self._paths = {
            key: user_cache() / f"{digest(key, layout.name, code_version())}.pixels"
            for key in sorted(row_groups)
        }
        # One process on each machine decodes, and the others then find the files.
        with processes().local_main_process_first():
            missing = [
                _CacheFile(shard=dataset.file(shard), row_group=row_group, layout=layout, path=path)
                for (shard, row_group), path in self._paths.items()
                if not path.exists()
            ]
            with Workers() as pool:
                pool.map(_write, missing, "Decoding pictures")

    def open(self, example: Example) -> io.FileIO:
        """Positioned at the example's first array."""
        file = io.FileIO(self._paths[example.shard.path, example.row_group])
        file.seek(_OFFSET.itemsize * example.row)
        file.seek(int.from_bytes(file.read(_OFFSET.itemsize), "little"))
        return file


def _write(cache_file: _CacheFile) -> None:
    layout = cache_file.layout
    shard = open_parquet(cache_file.shard)
    table = shard.read_row_group(cache_file.row_group, layout.columns, use_threads=False)
    offsets = []
    with whole_file(cache_file.path) as partial, partial.open("wb") as file:
        file.seek(_OFFSET.itemsize * len(table))
        for row in table.to_pylist():
            offsets.append(file.tell())
            for array in layout.decode(row):
                file.write(np.ascontiguousarray(array).data)
        file.seek(0)
        file.write(np.array(offsets, _OFFSET).tobytes())
