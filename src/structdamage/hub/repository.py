"""A Hub repository, changed in one commit or not at all."""

import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

import httpx2
from huggingface_hub import CommitOperationAdd, CommitOperationDelete, GitCommitInfo, HfApi

from structdamage.errors import UserError
from structdamage.hub.access import explained, status_of

T = TypeVar("T")
_RETRY_WAITS_S = (1, 2, 4, 8, 16)


class Repository:
    def __init__(self, name: str, kind: str, private: bool) -> None:
        """Creates it if need be."""
        self.name, self.kind, self._api = name, kind, HfApi()
        self._call(
            lambda: self._api.create_repo(name, repo_type=kind, private=private, exist_ok=True)
        )
        state = self._call(lambda: self._api.repo_info(name, repo_type=kind))
        self.head, self.is_private = str(state.sha), state.private is True
        self.files = {file.rfilename for file in getattr(state, "siblings", None) or ()}
        # Creating a repository that exists leaves its visibility as it was.
        if private and not self.is_private:
            raise UserError(
                f"{name} exists and is public. Make it private, or choose another name."
            )

    def require_ours(self, marker: str) -> None:
        if marker not in self.files and (others := self.files - {".gitattributes", "README.md"}):
            raise UserError(
                f"{self.name} holds other files ({min(others)}) and nothing that we pushed."
                " Choose a new or empty repository."
            )

    def commit(
        self, files: dict[str, Path], delete: Iterable[str], message: str, tag: str | None
    ) -> str:
        """Files that are there already are not sent again, so a second run resumes the first."""
        tags = (
            self._call(lambda: self._api.list_repo_refs(self.name, repo_type=self.kind)).tags
            if tag
            else []
        )
        tagged = next((ref.target_commit for ref in tags if ref.name == tag), None)
        # The title tells the content, so this very release may be pushed again under its tag.
        if tagged and (tagged != self.head or self._call(self._commits)[0].title != message):
            raise UserError(f"{self.name} has the tag {tag} already. Choose another.")
        stale = [CommitOperationDelete(name) for name in sorted(self.files.intersection(delete))]

        def attempt() -> str:
            # A commit can land although its answer is lost.
            if self._api.repo_info(self.name, repo_type=self.kind).sha != self.head:
                last, *earlier = self._commits()
                if last.title == message and earlier and earlier[0].commit_id == self.head:
                    return last.commit_id
                raise UserError(f"{self.name} changed during the push. Run the command again.")
            added = [CommitOperationAdd(name, path) for name, path in files.items()]
            # Unlike `upload_folder`, this is one commit however many files there are.
            return self._api.create_commit(
                self.name,
                [*added, *stale],
                commit_message=message,
                repo_type=self.kind,
                parent_commit=self.head,
            ).oid

        commit = self._call(attempt)
        if tag:
            self._call(
                lambda: self._api.create_tag(
                    self.name, tag=tag, revision=commit, repo_type=self.kind, exist_ok=True
                )
            )
        return commit

    def _commits(self) -> list[GitCommitInfo]:
        return self._api.list_repo_commits(self.name, repo_type=self.kind)

    def _call(self, request: Callable[[], T]) -> T:
        with explained(self.name):
            for wait in _RETRY_WAITS_S:
                try:
                    return _unwrapped(request)
                except httpx2.HTTPError as error:
                    if (status_of(error) or 500) not in (408, 429, 500, 502, 503, 504):
                        raise
                time.sleep(wait)
            return _unwrapped(request)


def _unwrapped(request: Callable[[], T]) -> T:
    """The client reports a failed upload as a RuntimeError."""
    try:
        return request()
    except RuntimeError as error:
        if isinstance(error.__cause__, httpx2.HTTPError):
            raise error.__cause__ from None
        raise
