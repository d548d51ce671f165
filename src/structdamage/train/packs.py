"""The files of the pixel cache, and the workers' tasks that write them. Needs no torch.

A row's *key* is a digest of the stored bytes that it is decoded from, so that no new name, credit,
split or shard changes it. A *pack* holds decoded rows end to end, and its index finds them by key.
"""

import ast
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import msgspec
import numpy as np
import PIL

from structdamage.dataset.reader import open_parquet
from structdamage.dataset.schema import IMAGE_COLUMNS
from structdamage.storage import Cache, digest, whole_file


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What is stored of each row."""

    columns: list[str]
    # From those columns and the settings to arrays that are stored end to end
    decode: Callable[..., list[np.ndarray]]
    settings: dict[str, Any] = field(default_factory=dict)

    @property
    def method(self) -> str:
        """Changes with any setting, code or library that could change the stored arrays."""
        libraries = [cv2.__version__, np.__version__, PIL.__version__]
        code = _code_of(self.decode.__module__)
        return digest(self.columns, self.decode.__name__, self.settings, code, libraries)


class PackIndex(msgspec.Struct):
    offsets: dict[str, int]  # by key
    size_bytes: int  # of the whole pack


class ShardToRead(NamedTuple):
    file: Path
    columns: list[str]


class PackToWrite(NamedTuple):
    shard_file: Path
    row_group: int
    rows: dict[str, int]  # the place of each in the row group, by key
    layout: Layout
    path: Path


def read_keys(shard: ShardToRead) -> list[list[str]]:
    """By row group and row."""
    file = open_parquet(shard.file)
    keys = []
    for row_group in range(file.num_row_groups):
        table = file.read_row_group(row_group, shard.columns, use_threads=False)
        keys.append([_key(row) for row in table.to_pylist()])
    return keys


def _key(row: dict[str, Any]) -> str:
    # A stored picture has a file name too, which follows the row's id.
    pictures = {name: row[name]["bytes"] for name in IMAGE_COLUMNS if row.get(name)}
    return digest(row | pictures)


def write_pack(pack: PackToWrite) -> PackIndex:
    layout = pack.layout
    shard = open_parquet(pack.shard_file)
    rows = shard.read_row_group(pack.row_group, layout.columns, use_threads=False).to_pylist()
    offsets = {}
    with whole_file(pack.path) as partial, partial.open("wb") as file:
        for key, place in pack.rows.items():
            offsets[key] = file.tell()
            for array in layout.decode(rows[place], **layout.settings):
                file.write(np.ascontiguousarray(array).data)
        index = PackIndex(offsets, size_bytes=file.tell())
        # After a power cut, a pack of the right size could otherwise hold zeros.
        file.flush()
        os.fsync(file.fileno())
    Cache(pack.path.parent).save(pack.path.with_suffix(".keys").name, index)
    return index


def packs_in(folder: Path, layout: Layout) -> Iterator[tuple[Path, PackIndex]]:
    for path in sorted(folder.glob(f"{layout.method}-*.keys")):
        index = Cache(folder).load(path.name, PackIndex)
        if index:
            yield path.with_suffix(".pixels"), index


@cache
def _code_of(module: str) -> str:
    """A digest of this module and of all of ours that it imports, without their comments."""
    trees: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        if name in trees:
            continue
        spec = find_spec(name)
        assert spec and spec.origin
        tree = ast.parse(Path(spec.origin).read_bytes())
        trees[name] = ast.dump(tree)
        waiting += _our_imports(tree)
    return digest(trees)


def _our_imports(tree: ast.Module) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("structdamage"):
            spec = find_spec(str(node.module))
            if spec and spec.submodule_search_locations:  # from a package, modules are imported
                yield from filter(find_spec, (f"{node.module}.{each.name}" for each in node.names))
            else:
                yield str(node.module)
