"""Open a built dataset, in a folder or on the Hub, for everything downstream of the build."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import FINGERPRINTS, INFO, LINKS, MANIFEST, Shard, decode_info
from structdamage.dataset.schema import SIGNATURE_SIDE
from structdamage.errors import UserError
from structdamage.storage import Location

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    from structdamage.dataset.manifest import Entry, StoredLink

_HUB_ID = r"\w[\w.-]*/[\w.-]+(@\S+)?"


class Dataset:
    """A built dataset. It has a `folder` if it is local, and a `commit` if it is on the Hub."""

    def __init__(self, location: Location, commit: str | None = None) -> None:
        """With a `commit`, `location` is on the Hub even if a folder has its name."""
        self.name = os.fspath(location)
        self.commit = commit or hub_commit(location, "dataset")
        self.folder = None if self.commit else DatasetFolder(Path(location))
        if self.folder and not self.folder.file(INFO).is_file():
            raise UserError(
                f"{self.name} is no built dataset: it has no {INFO}. Name the --out folder of"
                " `structdamage build`, or ORG/NAME on the Hub."
            )
        self.info = decode_info(self.file(INFO).read_bytes(), where=f"{self.name}/{INFO}")
        if self.commit and not commit and not self.info.shards:
            raise UserError(
                f"{self.name} has no rows: they were taken down, or its first push is not finished."
            )

    def file(self, name: str) -> Path:
        """A local path; a file on the Hub is downloaded first."""
        if self.folder is None:
            from structdamage.hub.access import download

            return download(self.name, kind="dataset", file=name, commit=self.commit)
        path = self.folder.file(name)
        if not path.is_file():
            raise UserError(f"{path} is missing. Run `structdamage build` again to restore it.")
        return path

    def parquet(self, name: str) -> "pq.ParquetFile":
        return open_parquet(self.file(name))

    def manifest(self, *columns: str) -> "pa.Table":
        """These columns of the manifest, or all of them."""
        return self.parquet(MANIFEST).read(columns or None)

    def entries(self) -> "list[Entry]":
        """The whole manifest."""
        import msgspec

        from structdamage.dataset.manifest import Entry

        return msgspec.convert(self.manifest().to_pylist(), list[Entry])

    def corrections(self) -> dict[str, str]:
        """By id, the correction that each picture is under, as the manifest records it."""
        if self.info.format_version < 3:
            return {}
        manifest = self.manifest("id", "correction")
        pairs = zip(manifest["id"].to_pylist(), manifest["correction"].to_pylist())
        return {row_id: correction for row_id, correction in pairs if correction}

    def links(self) -> "list[StoredLink]":
        """The pairs of rows that share pixels or a view."""
        import msgspec

        from structdamage.dataset.manifest import StoredLink

        if self.info.format_version == 1:  # it had no links
            return []
        return msgspec.convert(self.parquet(LINKS).read().to_pylist(), list[StoredLink])

    def signatures(self) -> "tuple[list[str], np.ndarray]":
        """The id and the duplicate-search signature of each row."""
        import numpy as np

        file = self.parquet(FINGERPRINTS)
        shape = (SIGNATURE_SIDE, SIGNATURE_SIDE)
        ids: list[str] = []
        signatures = np.empty((file.metadata.num_rows, *shape), np.int8)
        for batch in file.iter_batches(batch_size=8192):
            column = batch["signature"]
            _, value_buffer = column.buffers()
            values = np.frombuffer(value_buffer, np.int8).reshape(-1, *shape)
            in_batch = values[column.offset : column.offset + len(batch)]
            signatures[len(ids) : len(ids) + len(batch)] = in_batch
            ids += batch["id"].to_pylist()
        return ids, signatures

    def rows(self, shards: Iterable[Shard], *columns: str) -> Iterator[dict[str, Any]]:
        """These columns of every row, or all columns."""
        for shard in shards:
            file = self.parquet(shard.path)
            for group in range(file.num_row_groups):
                yield from file.read_row_group(group, columns or None).to_pylist()

    def rows_without_pictures(self, shard: Shard, *columns: str) -> Iterator[dict[str, Any]]:
        """Like `rows`, for columns that every format version has. From the Hub, only they are fetched."""
        if not self.commit:
            return self.rows([shard], *columns)
        from structdamage.hub.ranges import read_columns

        table = read_columns(
            self.name, shard.path, columns, commit=self.commit, size_bytes=shard.size_bytes
        )
        return (row for batch in table.to_batches(max_chunksize=64) for row in batch.to_pylist())

    def rows_with_ids(self, ids: Iterable[str], *columns: str) -> Iterator[dict[str, Any]]:
        """Reads only the row groups that hold them."""
        wanted = set(ids)
        for path in self._shards_holding(wanted):
            yield from self.rows_in(path, wanted, *columns)

    def rows_in(self, shard_path: str, ids: set[str], *columns: str) -> Iterator[dict[str, Any]]:
        """The rows of one shard that have these ids."""
        file = self.parquet(shard_path)
        for group in range(file.num_row_groups):
            group_ids = file.read_row_group(group, ["id"])["id"].to_pylist()
            positions = [at for at, row_id in enumerate(group_ids) if row_id in ids]
            if not positions:
                continue
            table = file.read_row_group(group, ["id", *columns])
            for position in positions:
                yield table.slice(position, 1).to_pylist()[0]

    def _shards_holding(self, ids: set[str]) -> list[str]:
        manifest = self.manifest("id", "shard")
        places = zip(manifest["id"].to_pylist(), manifest["shard"].to_pylist())
        return sorted({path for row_id, path in places if path and row_id in ids})


def open_parquet(path: Path) -> "pq.ParquetFile":
    from structdamage.dataset.older_shards import OlderShard, is_older_shard
    from structdamage.dataset.tables import ParquetFile

    file = ParquetFile(path)
    return OlderShard(path) if is_older_shard(file) else file


def hub_commit(location: Location, kind: str) -> str | None:
    """The commit that ORG/NAME[@REVISION] stands for; None for a path. A folder ORG makes it a path."""
    if not isinstance(location, str) or not re.fullmatch(_HUB_ID, location):
        return None
    organisation = location.partition("/")[0]
    if Path(organisation).is_dir():
        return None
    from structdamage.hub.access import head_commit

    return head_commit(location, kind)
