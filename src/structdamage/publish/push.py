"""Publish a built dataset or a trained model. Nothing restricted leaves by default."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from structdamage.dataset.checksums import verified
from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import INFO, Shard, is_shard_path
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.models.checkpoint import MODEL_INFO
from structdamage.publish.earlier import EarlierRevision
from structdamage.publish.excerpt import Excerpt
from structdamage.publish.push_model import push_model
from structdamage.publish.release import Release
from structdamage.publish.selection import (
    Withheld,
    nothing_to_send,
    refuse_dropped_sources,
    rows_by_config,
    select_shards,
    still_withheld,
)
from structdamage.publish.sending import Upload, send
from structdamage.publish.takedown import LocalPictures, TakeDown
from structdamage.storage import Location, scratch_folder

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository

log = logging.getLogger(__name__)


class PushResult(msgspec.Struct):
    repository: str
    commit: str | None  # None for a dry run
    files: dict[str, int]  # name -> bytes
    rows: dict[str, int] = {}  # by config
    withheld: list[Withheld] = []
    staying: dict[str, int] = {}  # rows of each config that stays from an earlier push
    removed: int = 0  # pictures that were on the Hub, and now are only in its history
    clear_history: list[str] = []  # the commands for that, if the history holds what is gone


def push(
    folder: Location,
    repository: str,
    *,
    private: bool = False,
    tag: str | None = None,
    dry_run: bool = False,
    configs: str | Sequence[str] = (),
    include_restricted: bool = False,
    remove: str | Sequence[str] = (),
) -> PushResult:
    """Publish to the Hugging Face Hub, withholding what may not be shared.

    Pictures that have been excluded or may no longer be shared are taken down from every config.
    A push that is cut short leaves a whole revision, and running it again resumes.

    Args:
        folder: A built dataset or a trained model.
        repository: ORG/NAME on the Hub. It is created if need be.
        private: Create the repository private, and refuse it if it exists and is public.
        tag: A tag for the commit.
        dry_run: Only list what would be sent, without contacting the Hub.
        configs: The dataset's configs to push; by default, all. Others stay on the Hub, but for
            what is taken down.
        include_restricted: Send the rows that may not be shared too. Needs `private`.
        remove: Sources that are on the Hub and may be dropped from it.

    Returns:
        The commit, the size of each file and, for a dataset, the rows sent, withheld and removed.

    Raises:
        UserError: The arguments are wrong; a shard is damaged; there is nothing to send or to take
            down; the repository holds someone else's files or has the tag already; a source that
            `remove` does not name would be dropped; or the Hub refuses or keeps failing.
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

    with scratch_folder() as scratch:
        job = _DatasetPush(
            Dataset(Path(folder)),
            repository,
            scratch,
            configs=_as_list(configs),
            include_restricted=include_restricted,
        )
        if dry_run:
            return job.dry_run()
        return job.run(private=private, tag=tag, remove=_as_list(remove))


def _as_list(names: str | Sequence[str]) -> list[str]:
    """One name is taken for a list of one, not for its letters."""
    return [names] if isinstance(names, str) else list(names)


class _Earlier(NamedTuple):
    """What a push does to the revision that it finds."""

    shards: list[Shard]  # all of them, and first those with a picture that is taken down
    staying: list[Shard]
    removed: int


class _DatasetPush:
    def __init__(
        self,
        dataset: Dataset,
        repository: str,
        scratch: Path,
        *,
        configs: list[str],
        include_restricted: bool,
    ) -> None:
        self._dataset = dataset
        self._repository = repository
        self._scratch = scratch
        self._include_restricted = include_restricted
        self._pictures = LocalPictures(dataset)
        self._selection = select_shards(
            dataset.info,
            configs,
            built_sources=self._pictures.built_sources,
            include_restricted=include_restricted,
        )
        sent = verified(dataset, self._selection.sent)
        local = Excerpt(dataset, sent, with_restricted=include_restricted)
        rewritten = local.scrub(scratch)
        # The file of each shard that the Hub must get, unless it has it
        self._files = {
            shard.path: rewritten.get(shard.path) or dataset.file(shard.path)
            for shard in local.shards
        }
        self._release = Release(repository, local, self._selection.withheld_rows_by_source())

    def dry_run(self) -> PushResult:
        if not self._selection.sent:
            outlook = "Without --dry-run, any that the Hub holds are taken down."
            raise nothing_to_send(self._selection, on_the_hub=outlook)
        return self._result(self._release.describe(self._scratch), commit=None)

    def run(self, *, private: bool, tag: str | None, remove: list[str]) -> PushResult:
        # The Hub's client is slow to import, and a dry run does without it.
        from structdamage.hub.access import exists
        from structdamage.hub.history import clearing_steps
        from structdamage.hub.repository import Repository

        if not self._selection.sent and not exists(self._repository, "dataset"):
            raise nothing_to_send(self._selection, on_the_hub="None is on the Hub.")
        target = Repository(self._repository, kind="dataset", private=private)
        target.require_ours(INFO)
        earlier = self._merge_earlier_revision(target, remove)
        upload = self._upload(target, earlier)
        if not (self._selection.sent or upload.stale or upload.leftovers):
            raise nothing_to_send(self._selection, on_the_hub="None is on the Hub.")

        steps = []
        if earlier.removed or upload.leftovers:  # nothing tells what those held
            steps = clearing_steps(target.name, target.refs(), new_tag=tag)

        result = self._result(upload.description, commit=send(target, upload, tag=tag))
        result.staying = rows_by_config(earlier.staying)
        result.removed = earlier.removed
        result.clear_history = steps
        return result

    def _merge_earlier_revision(self, target: "Repository", remove: list[str]) -> _Earlier:
        """Add what stays on the Hub to the release."""
        if INFO not in target.files:
            return _Earlier(shards=[], staying=[], removed=0)
        earlier = EarlierRevision(target, self._dataset)
        for name in sorted(set(remove) - earlier.info.sources.keys()):
            log.warning("--remove %s: %s has no such source.", name, target.name)
        take_down = TakeDown(
            earlier,
            self._pictures,
            remove=remove,
            is_private=target.is_private,
            include_restricted=self._include_restricted,
        )
        allowed = take_down.shards_with_rows_left()
        unreplaced = [shard for shard in allowed if not self._selection.replaces(shard)]
        refuse_dropped_sources(
            before=allowed,
            after=[*self._selection.sent, *unreplaced],
            selection=self._selection,
            local=self._dataset.info,
        )
        staying = Excerpt(
            earlier,
            self._whole_or_restorable(unreplaced, earlier),
            with_restricted=target.is_private,
            without_ids=take_down.ids,
            sources=take_down.sources,
        )
        self._files |= staying.scrub(self._scratch)
        self._release.keep(staying, withheld_rows=still_withheld(earlier.info, self._selection))
        for row_id in sorted(staying.row_ids.intersection(take_down.copies_in_other_sources())):
            message = (
                "%s stays on the Hub, and is a withdrawn picture. Exclude it in its source too."
            )
            log.warning(message, row_id)
        urgent = {entry.shard for entry in take_down.pictures if entry.id in take_down.ids}
        return _Earlier(
            shards=sorted(earlier.info.shards, key=lambda shard: shard.path not in urgent),
            staying=staying.shards,
            removed=take_down.count_gone(self._release.entries),
        )

    def _whole_or_restorable(self, shards: list[Shard], earlier: EarlierRevision) -> list[Shard]:
        """One that is damaged on the Hub is sent again if it is here, and is dropped if not."""
        result = []
        for shard in shards:
            if not earlier.is_damaged(shard):
                result.append(shard)
            elif earlier.has_local_copy(shard.path):
                result += verified(self._dataset, [shard])
                self._files[shard.path] = self._dataset.file(shard.path)
            else:
                message = "%s is damaged on the Hub, and is dropped. Push the config %s again."
                log.warning(message, shard.path, shard.config)
        return result

    def _upload(self, target: "Repository", earlier: _Earlier) -> Upload:
        shards = {shard.path: shard for shard in self._release.shards}
        unused = set(filter(is_shard_path, target.files)) - shards.keys()
        listed = [shard.path for shard in earlier.shards]
        placeholder = {}
        if INFO not in target.files:
            placeholder = self._release.describe_as_empty(self._scratch / "placeholder")
        return Upload(
            shards={path: shard for path, shard in shards.items() if path in self._files},
            files=self._files,
            description=self._release.describe(self._scratch),
            placeholder=placeholder,
            stale=[path for path in listed if path not in shards and path in target.files],
            leftovers=sorted(unused.difference(listed)),
        )

    def _result(self, description: dict[str, Path], *, commit: str | None) -> PushResult:
        files = self._files | description
        return PushResult(
            repository=self._repository,
            commit=commit,
            files={name: path.stat().st_size for name, path in files.items()},
            rows=rows_by_config(self._selection.sent),
            withheld=self._selection.withheld_summary(),
        )
