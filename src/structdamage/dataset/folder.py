"""The output folder, which changes all at once or not at all.

Shards are named after their content, so new ones lie unseen beside the old. The few files at
the top are staged, and one rename commits them; if moving them into place is cut short,
readers use the committed copies and the next build finishes the job.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from structdamage.dataset.info import CARD, INFO, Info, decode_info
from structdamage.errors import UserError
from structdamage.storage import PARTIAL

WORK = ".cache/structdamage"
# A finished shard, or one that a killed build left half written
_OUR_SHARD = re.compile(rf"[\w-]+-[0-9a-f]{{16}}\.parquet|\.[0-9a-f]{{32}}{re.escape(PARTIAL)}")


class DatasetFolder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.cache = root / WORK / "cache"
        self._staged = root / WORK / "staged"
        self._committed = root / WORK / "committed"

    def file(self, name: str) -> Path:
        """Where the current version of this file is, even after a commit that was cut short."""
        committed = self._committed / name
        return committed if committed.exists() else self.root / name

    def info(self) -> Info | None:
        """None if nothing was built here yet."""
        path = self.file(INFO)
        if not path.is_file():
            return None
        return decode_info(path.read_bytes(), where=str(path))

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Hold the folder against other builds, having checked that it is ours to write."""
        from filelock import FileLock, Timeout

        self._require_ours()
        self.cache.mkdir(parents=True, exist_ok=True)
        (self.root / WORK / ".gitignore").write_text("*\n")
        lock = FileLock(self.root / WORK / "lock", timeout=1)
        try:
            lock.acquire()
        except Timeout as error:
            raise UserError(f"Another build is writing {self.root}. Wait for it to end.") from error
        try:
            self._move_into_place()
            yield
        finally:
            lock.release()

    @contextmanager
    def commit(self) -> Iterator[Path]:
        """A folder in which to write the new top files."""
        shutil.rmtree(self._staged, ignore_errors=True)
        self._staged.mkdir()
        yield self._staged
        self._staged.rename(self._committed)
        self._move_into_place()

    def sweep(self, info: Info, cached: set[str]) -> None:
        """Delete the shards and cache entries that this dataset no longer uses."""
        current = {self.root / shard.path for shard in info.shards}
        for path in self.root.glob("data/*/*/*"):
            if path not in current and _OUR_SHARD.fullmatch(path.name):
                path.unlink()
                if not any(path.parent.iterdir()):
                    os.removedirs(path.parent)
        for path in self.cache.iterdir():
            if path.name not in cached:
                path.unlink()

    def _require_ours(self) -> None:
        if not self.root.exists():
            return
        if not self.root.is_dir():
            raise UserError(f"--out {self.root} is a file. Name a folder.")
        if self.file(INFO).exists():
            return
        others = {name for name in os.listdir(self.root) if not name.startswith(".")}
        if (self.root / WORK).exists():
            others.discard("data")  # the shards of a first build that was cut short
        if others:
            raise UserError(
                f"--out {self.root} holds other files ({min(others)}) and no dataset of ours."
                " Name a new or empty folder."
            )

    def _move_into_place(self) -> None:
        if not self._committed.exists():
            return
        card_first = sorted(self._committed.iterdir(), key=lambda path: path.name != CARD)
        for path in card_first:
            path.replace(self.root / path.name)
        self._committed.rmdir()
