"""The revision that a push finds on the Hub."""

from pathlib import Path
from typing import TYPE_CHECKING

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository


class EarlierRevision(Dataset):
    """Shards that the `local` dataset has too are read from there, since a name tells the content."""

    def __init__(self, target: "Repository", local: Dataset) -> None:
        self._target = target
        self._local = local
        self._local_paths = {shard.path for shard in local.info.shards}
        super().__init__(target.name, commit=target.head)

    def file(self, name: str) -> Path:
        return self._local.file(name) if self.has_local_copy(name) else super().file(name)

    def has_local_copy(self, path: str) -> bool:
        return path in self._local_paths

    def is_damaged(self, shard: Shard) -> bool:
        """Whether the Hub lacks it, or has other bytes under its name."""
        original = self.file(shard.path) if self.has_local_copy(shard.path) else None
        return not self._target.holds(
            shard.path, size_bytes=shard.size_bytes, sha256=shard.sha256, original=original
        )
