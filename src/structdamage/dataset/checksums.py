"""Check that shards still hold the bytes that the build wrote."""

import hashlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import msgspec

from structdamage.dataset.content import part_of_file
from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.progress import track
from structdamage.storage import file_sha256
from structdamage.workers import available_cores


def verified(dataset: Dataset, shards: list[Shard]) -> list[Shard]:
    """These shards of a local dataset, each with its `sha256`, having read all their bytes."""
    with ThreadPoolExecutor(available_cores()) as threads:
        results = threads.map(partial(_sha256_if_whole, dataset), shards)
        checksums = list(track(results, "Checking shards", total=len(shards)))
    damaged = [shard.path for shard, sha256 in zip(shards, checksums) if sha256 is None]
    if damaged:
        for path in damaged:
            # A failing disk changes no file's times, and a build checks only files whose times did.
            with suppress(OSError):
                dataset.file(path).touch()
        others = f", like {len(damaged) - 1} more" if len(damaged) > 1 else ""
        raise UserError(
            f"{dataset.file(damaged[0])} is damaged{others}."
            " Run `structdamage build` again to repair the dataset."
        )
    return [
        msgspec.structs.replace(shard, sha256=sha256) for shard, sha256 in zip(shards, checksums)
    ]


def _sha256_if_whole(dataset: Dataset, shard: Shard) -> str | None:
    path = dataset.file(shard.path)
    if path.stat().st_size != shard.size_bytes:
        return None
    sha256 = file_sha256(path)
    is_whole = sha256 == shard.sha256 if shard.sha256 else _reads_well(dataset, shard)
    return sha256 if is_whole else None


def _reads_well(dataset: Dataset, shard: Shard) -> bool:
    """Format version 1 has no checksum of a shard, but has one of each picture that was copied."""
    row_count = 0
    try:
        for row in dataset.rows([shard]):
            row_count += 1
            is_copied = not row["repairs"] and not part_of_file(row["id"])
            sha256 = hashlib.sha256(row["image"]["bytes"]).hexdigest()
            if is_copied and sha256 != row["source_sha256"]:
                return False
    except UserError:
        return False
    return row_count == shard.rows
