"""The output folder, which changes all at once or not at all.

Shards are named after their content, so new ones lie unseen beside the old. The few files at
the top are staged, and one rename commits them; if moving them into place is cut short,
readers use the committed copies and the next build finishes the job. Each step is flushed before
the next relies on it, so that the same holds after a power cut.
"""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from structdamage.dataset.info import CARD, INFO, Info, decode_info, is_shard_path
from structdamage.errors import UserError
from structdamage.storage import flush_file, flush_folder, remove_abandoned, replace

WORK = ".cache/structdamage"
_REPORT_TAG = b'<meta name="generator" content="structdamage">'

log = logging.getLogger(__name__)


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
            for folder in (self.root, self.cache, *self.root.glob("data/*/*/")):
                remove_abandoned(folder)
            yield
        finally:
            lock.release()

    @contextmanager
    def commit(self) -> Iterator[Path]:
        """A folder in which to write the new top files."""
        shutil.rmtree(self._staged, ignore_errors=True)
        self._staged.mkdir()
        yield self._staged
        self._remove_outdated_reports()
        self._flush_before_commit()
        replace(self._staged, self._committed)
        self._move_into_place()

    def unused_shards(self, info: Info) -> list[Path]:
        """Those of an earlier dataset, or of a build that was cut short."""
        paths = {path.relative_to(self.root).as_posix() for path in self.root.glob("data/*/*/*")}
        unused = paths - {shard.path for shard in info.shards}
        return [self.root / path for path in sorted(unused) if is_shard_path(path)]

    def sweep(self, info: Info, cached: set[str]) -> None:
        """Delete the shards and cache entries that this dataset no longer uses."""
        unused_cache = [path for path in self.cache.iterdir() if path.name not in cached]
        for path in [*self.unused_shards(info), *unused_cache]:
            with suppress(PermissionError):  # Windows keeps an open file; a later build takes it
                path.unlink(missing_ok=True)
        for folder in list(self.root.glob("data/*/*/")):
            remove_abandoned(folder)
            if not any(folder.iterdir()):
                os.removedirs(folder)

    def _remove_outdated_reports(self) -> None:
        """They could show a picture that is being taken down."""
        current = self.root / INFO
        if current.exists() and current.read_bytes() == (self._staged / INFO).read_bytes():
            return
        for path in list(self.root.rglob("*")):
            if path.suffix.lower() in (".html", ".htm") and is_report(path):
                path.unlink()
                log.info("Removed %s, which showed the dataset as it was.", path)

    def _flush_before_commit(self) -> None:
        """The content of each shard was flushed by the worker that wrote it."""
        for path in self._staged.iterdir():
            flush_file(path)
        for pattern in ("data/*/*/", "data/*/", "data/"):
            for folder in self.root.glob(pattern):
                flush_folder(folder)
        for folder in (self._staged, self._staged.parent.parent, self.root):
            flush_folder(folder)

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
        flush_folder(self._committed.parent)
        card_first = sorted(self._committed.iterdir(), key=lambda path: path.name != CARD)
        for path in card_first:
            replace(path, self.root / path.name)
        flush_folder(self.root)
        self._committed.rmdir()


def is_report(path: Path) -> bool:
    """Whether `structdamage report` wrote this file."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _REPORT_TAG in file.read(500)
