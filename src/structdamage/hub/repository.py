"""A Hub repository, changed in one commit or not at all."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, GitCommitInfo, HfApi

from structdamage.errors import UserError
from structdamage.hub.access import explained
from structdamage.hub.retries import retried

T = TypeVar("T")
_FILES_OF_A_NEW_REPOSITORY = {".gitattributes", "README.md"}


class Repository:
    """A repository as it was when opened: its `head` commit and the names of its `files`."""

    def __init__(self, name: str, kind: str, private: bool) -> None:
        """Creates it if need be. `kind` is "dataset" or "model"."""
        self.name = name
        self.kind = kind
        self._api = HfApi()
        self._call(
            lambda: self._api.create_repo(name, repo_type=kind, private=private, exist_ok=True)
        )
        state = self._call(lambda: self._api.repo_info(name, repo_type=kind))
        self.head = str(state.sha)
        self.is_private = state.private is True
        siblings = getattr(state, "siblings", None) or ()
        self.files = {sibling.rfilename for sibling in siblings}
        # Creating a repository that exists leaves its visibility as it was.
        if private and not self.is_private:
            raise UserError(
                f"{name} exists and is public. Make it private, or choose another name."
            )

    def require_ours(self, marker: str) -> None:
        """Refuse a repository that is in use but lacks `marker`, a file that we always push."""
        others = self.files - _FILES_OF_A_NEW_REPOSITORY
        if others and marker not in self.files:
            raise UserError(
                f"{self.name} holds other files ({min(others)}) and nothing that we pushed."
                " Choose a new or empty repository."
            )

    def commit(
        self, files: dict[str, Path], delete: Iterable[str], message: str, tag: str | None
    ) -> str:
        """Add `files`, delete those of `delete` that exist, and return the commit's id.

        Files that are there already are not sent again, so a second run resumes the first.
        """
        if tag:
            self._require_free_tag(tag, message)
        stale = sorted(self.files.intersection(delete))
        commit = self._call(lambda: self._commit_once(files, stale, message))
        if tag:
            self._call(
                lambda: self._api.create_tag(
                    self.name, tag=tag, revision=commit, repo_type=self.kind, exist_ok=True
                )
            )
        return commit

    def _require_free_tag(self, tag: str, message: str) -> None:
        refs = self._call(lambda: self._api.list_repo_refs(self.name, repo_type=self.kind))
        commit_of_tag = {ref.name: ref.target_commit for ref in refs.tags}
        if tag not in commit_of_tag:
            return
        # The title tells the content, so this very release may be pushed again under its tag.
        if commit_of_tag[tag] == self.head and self._call(self._commits)[0].title == message:
            return
        raise UserError(f"{self.name} has the tag {tag} already. Choose another.")

    def _commit_once(self, files: dict[str, Path], stale: list[str], message: str) -> str:
        """Safe to repeat, since a commit can land although its answer is lost."""
        if self._api.repo_info(self.name, repo_type=self.kind).sha != self.head:
            return self._landed_commit(message)
        additions = [CommitOperationAdd(name, path) for name, path in files.items()]
        deletions = [CommitOperationDelete(name) for name in stale]
        # Unlike `upload_folder`, this is one commit however many files there are.
        return self._api.create_commit(
            self.name,
            [*additions, *deletions],
            commit_message=message,
            repo_type=self.kind,
            parent_commit=self.head,
        ).oid

    def _landed_commit(self, message: str) -> str:
        """The commit that moved the branch from `head`, provided that it is ours."""
        last, *earlier = self._commits()
        if last.title == message and earlier and earlier[0].commit_id == self.head:
            return last.commit_id
        raise UserError(f"{self.name} changed during the push. Run the command again.")

    def _commits(self) -> list[GitCommitInfo]:
        """The newest comes first."""
        return self._api.list_repo_commits(self.name, repo_type=self.kind)

    def _call(self, request: Callable[[], T]) -> T:
        with explained(self.name):
            return retried(lambda: _unwrapped(request))


def _unwrapped(request: Callable[[], T]) -> T:
    """The client reports a failed upload as a RuntimeError."""
    try:
        return request()
    except RuntimeError as error:
        if isinstance(error.__cause__, httpx2.HTTPError):
            raise error.__cause__ from None
        raise
