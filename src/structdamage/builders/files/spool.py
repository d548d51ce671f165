"""Content without random access (a tar.gz, an array, a video), unpacked once into one file.

Names never reach the file system, so no archive member can write anywhere.
"""

import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from structdamage.builders.files.reference import STORED, FileRef
from structdamage.errors import BadInput
from structdamage.storage import Cache, code_version, digest, whole_file

# An archive may grow this many times, plus the allowance; beyond that it is a bomb.
MAX_GROWTH = 200
GROWTH_ALLOWANCE_BYTES = 2 << 30

Members = Iterable[tuple[str, Iterable[bytes]]]  # the name of each, and its content in blocks


class Place(NamedTuple):
    """Where a member lies in its pack."""

    offset: int
    size_bytes: int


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
        """The members of `origin`, by name. `members` is called only if the cache lacks them.

        `settings` is whatever else decides the result. Only an archive is limited in growth.
        """
        key = digest(origin, settings, code_version())
        index_name = f"{key}.index"
        pack = self._cache.folder / f"{key}.pack"
        self.used |= {index_name, pack.name}
        index = self._cache.load(index_name, dict[str, Place])
        if index is None or not pack.exists():
            limit_bytes = math.inf
            if is_archive:
                limit_bytes = MAX_GROWTH * origin.size_bytes + GROWTH_ALLOWANCE_BYTES
            index = write_pack(pack, members(), limit_bytes)
            self._cache.save(index_name, index)
        return {name: in_pack(pack, *place) for name, place in index.items()}

    def seekable(self, ref: FileRef) -> FileRef:
        """The same content, uncompressed."""
        return ref if ref.zip_method in (None, STORED) else self.whole(ref)

    def as_file(self, ref: FileRef) -> str:
        """The path of a file with just this content, for code that cannot read a part of one."""
        path = os.fsdecode(ref.container)
        is_whole_file = ref.zip_method is None and not ref.offset
        # OpenCV cannot take a name that is not valid text.
        if is_whole_file and path.isprintable() and os.path.getsize(path) == ref.size_bytes:
            return path
        return os.fsdecode(self.whole(ref).container)

    def whole(self, ref: FileRef) -> FileRef:
        """The same content as a plain file of its own."""
        name = ""
        return self.unpack(ref, lambda: [(name, ref.blocks())], settings="whole")[name]


def write_pack(pack: Path, members: Members, limit_bytes: float = math.inf) -> dict[str, Place]:
    index = {}
    with whole_file(pack) as partial, partial.open("wb") as file:
        for name, blocks in members:
            offset = file.tell()
            for block in blocks:
                file.write(block)
                if file.tell() > limit_bytes:
                    raise BadInput(
                        "too-large",
                        f"it unpacks to over {MAX_GROWTH} times its size; unpack it yourself",
                    )
            index[name] = Place(offset, size_bytes=file.tell() - offset)
    return index


def in_pack(pack: Path, offset: int, size: int) -> FileRef:
    # A pack's name changes with its content, so it needs no stamp.
    return FileRef(container=os.fsencode(pack), size_bytes=size, stamp=0, offset=offset)
