"""Publish a built dataset or a trained model. Nothing restricted leaves by default."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import INFO
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.models.checkpoint import MODEL_INFO
from structdamage.publish.excerpt import Excerpt
from structdamage.publish.push_model import push_model
from structdamage.publish.release import Release
from structdamage.publish.selection import (
    ShardSelection,
    Withheld,
    refuse_dropped_sources,
    select_shards,
    staying_shards,
    still_withheld,
)
from structdamage.storage import Location, digest

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository


class PushResult(msgspec.Struct):
    repository: str
    commit: str | None  # None for a dry run
    files: dict[str, int]  # name -> bytes
    rows: dict[str, int] = {}  # by config
    withheld: list[Withheld] = []


def push(
    folder: Location,
    repository: str,
    *,
    private: bool = False,
    tag: str | None = None,
    dry_run: bool = False,
    configs: Sequence[str] = (),
    include_restricted: bool = False,
    remove: Sequence[str] = (),
) -> PushResult:
    """Publish to the Hugging Face Hub in one commit, withholding what may not be shared.

    A push that is cut short leaves the earlier revision, and running it again resumes.

    Args:
        folder: A built dataset or a trained model.
        repository: ORG/NAME on the Hub. It is created if need be.
        private: Create the repository private, and refuse it if it exists and is public.
        tag: A tag for the commit.
        dry_run: Only list what would be sent, without contacting the Hub.
        configs: The dataset's configs to push; by default, all. Others stay on the Hub as they are.
        include_restricted: Send the rows that may not be shared too. Needs `private`.
        remove: Sources that are on the Hub and may be dropped from it.

    Returns:
        The commit, the size of each file and, for a dataset, the rows sent and withheld.

    Raises:
        UserError: The arguments are wrong; the terms let nothing be sent; the repository holds
            someone else's files or has the tag already; a source that `remove` does not name
            would be dropped; or the Hub refuses or keeps failing.
    """
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UserError(f"{repository} is no repository name. Write ORG/NAME.")
    if include_restricted and not private:
        raise UserError("--include-restricted needs --private as well.")
    if Path(folder, MODEL_INFO).is_file():
        commit, sizes_bytes = push_model(
            Path(folder), repository, private=private, tag=tag, dry_run=dry_run
        )
        return PushResult(repository=repository, commit=commit, files=sizes_bytes)
    if not DatasetFolder(Path(folder)).file(INFO).is_file():
        raise UserError(f"{folder} is neither a built dataset nor a trained model.")

    dataset = Dataset(Path(folder))
    selection = select_shards(dataset.info, configs, include_restricted=include_restricted)
    local = Excerpt(dataset, selection.sent, with_restricted=include_restricted)
    release = Release(repository, local, selection.withheld_rows_by_source())
    with tempfile.TemporaryDirectory() as scratch:
        files = local.scrub(Path(scratch))
        target = None
        stale: set[str] = set()
        if not dry_run:
            target = _open_repository(repository, private=private)
            stale = _merge_earlier_revision(release, target, selection=selection, remove=remove)
        files |= release.describe(Path(scratch))
        sizes_bytes = {name: path.stat().st_size for name, path in files.items()}
        commit = _commit(target, files, stale=stale, tag=tag) if target else None
    return PushResult(
        repository=repository,
        commit=commit,
        files=sizes_bytes,
        rows=selection.sent_rows_by_config(),
        withheld=selection.withheld_summary(),
    )


def _open_repository(name: str, *, private: bool) -> "Repository":
    # The Hub's client is slow to import, and a dry run does without it.
    from structdamage.hub.repository import Repository

    target = Repository(name, kind="dataset", private=private)
    target.require_ours(INFO)
    return target


def _merge_earlier_revision(
    release: Release, target: "Repository", *, selection: ShardSelection, remove: Sequence[str]
) -> set[str]:
    """Add what stays on the Hub to `release`, and return the paths of the shards that go."""
    if INFO not in target.files:
        return set()
    earlier = Dataset(target.name, commit=target.head)
    staying = staying_shards(earlier.info, selection, remove=remove, is_private=target.is_private)
    refuse_dropped_sources(
        before=earlier.info.shards,
        after=[*selection.sent, *staying],
        remove=remove,
        repository=target.name,
    )
    release.keep(
        Excerpt(earlier, staying, with_restricted=target.is_private),
        withheld_rows=still_withheld(earlier.info, selection),
    )
    return {shard.path for shard in earlier.info.shards} - {shard.path for shard in release.shards}


def _commit(
    target: "Repository", files: dict[str, Path], *, stale: set[str], tag: str | None
) -> str:
    # A shard's name tells its content, so one that is there needs no hashing either.
    shards_there = {name for name in target.files if name.startswith("data/")}
    to_send = {name: path for name, path in files.items() if name not in shards_there}
    message = f"Release {digest(files[INFO].read_bytes())}"
    return target.commit(to_send, delete=stale, message=message, tag=tag)
