"""Content without random access (a tar.gz, an array, a video), unpacked once into one file.

Names never reach the file system, so no archive member can write anywhere.
"""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from structdamage.builders.files.reference import FileRef
from structdamage.errors import BadInput
from structdamage.storage import Cache, code_version, digest, whole_file

# An archive may grow this many times, plus the allowance; beyond that it is a bomb.
MAX_GROWTH, GROWTH_ALLOWANCE = 200, 2 << 30
Members = Iterable[tuple[str, Iterable[bytes]]]


class Spool:
    def __init__(self, folder: Path) -> None:
        self._cache = Cache(folder)
        self.used: set[str] = set()  # names of the cache files that were handed out

    def unpack(
        self,
        origin: FileRef,
        members: Callable[[], Members],
        settings: object = None,
        is_archive: bool = True,
    ) -> dict[str, FileRef]:
        key = digest(origin, settings, code_version())
        index_name, pack = f"{key}.index", self._cache.folder / f"{key}.pack"
        self.used |= {index_name, pack.name}
        index = self._cache.load(index_name, dict[str, tuple[int, int]])
        if index is None or not pack.exists():
            limit = MAX_GROWTH * origin.size_bytes + GROWTH_ALLOWANCE if is_archive else math.inf
            index = write_pack(pack, members(), limit)
            self._cache.save(index_name, index)
        return {name: in_pack(pack, *place) for name, place in index.items()}

    def whole(self, ref: FileRef) -> FileRef:
        """The same content as a plain file of its own."""
        return self.unpack(ref, lambda: [("", ref.blocks())], "whole")[""]


def write_pack(pack: Path, members: Members, limit: float = math.inf) -> dict[str, tuple[int, int]]:
    """Returns the offset and size of each member."""
    index = {}
    with whole_file(pack) as partial, partial.open("wb") as file:
        for name, blocks in members:
            start = file.tell()
            for block in blocks:
                file.write(block)
                if file.tell() > limit:
                    raise BadInput(
                        "too-large",
                        f"it unpacks to over {MAX_GROWTH} times its size; unpack it yourself",
                    )
            index[name] = start, file.tell() - start
    return index


def in_pack(pack: Path, offset: int, size: int) -> FileRef:
    return FileRef(os.fsencode(pack), size, 0, offset)
