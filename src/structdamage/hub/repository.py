"""A Hub repository, changed one whole commit at a time."""

import hashlib
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TypeVar

from huggingface_hub import (
    CommitOperationAdd,
    CommitOperationDelete,
    GitCommitInfo,
    GitRefs,
    HfApi,
    RepoCard,
    RepoFile,
)

from structdamage.errors import UserError
from structdamage.hub.access import as_http_errors, explained, on_one_line
from structdamage.hub.retries import retried

T = TypeVar("T")
_FILES_OF_A_NEW_REPOSITORY = {".gitattributes", "README.md"}


class Repository:
    """A repository as it was opened or last changed: its `head` commit and its `files`' names."""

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
        self._details: dict[str, RepoFile] | None = None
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

    def require_valid_card(self, card: Path) -> None:
        """A commit checks its card too, but a long upload should not have to fail at its end."""
        self._call(lambda: RepoCard(card.read_text("utf-8")).validate(self.kind))

    def require_free_tag(self, tag: str, message: str) -> None:
        commit_of_tag = {ref.name: ref.target_commit for ref in self.refs().tags}
        if tag not in commit_of_tag:
            return
        # The title tells the content, so this very release may be pushed again under its tag.
        if commit_of_tag[tag] == self.head and self._call(self._commits)[0].title == message:
            return
        raise UserError(f"{self.name} has the tag {tag} already. Choose another.")

    def holds(self, name: str, *, size_bytes: int, sha256: str, original: Path | None) -> bool:
        """Whether it has this file, and none of the Hub's checksums says that it is another.

        `sha256` may be empty. Where the Hub has only Xet's hash or Git's, it takes the `original`.
        """
        stored = self._file_details().get(name)
        if stored is None or stored.size != size_bytes:
            return False
        if stored.lfs:
            return sha256 in ("", stored.lfs.sha256)
        if original is None:
            return True
        if stored.xet_hash:
            import hf_xet

            return stored.xet_hash == hf_xet.hash_files([str(original)])[0].hash
        blob = b"blob %d\0" % size_bytes + original.read_bytes()  # Git itself gets only small files
        return stored.blob_id in (hashlib.sha1(blob).hexdigest(), hashlib.sha256(blob).hexdigest())

    def refs(self) -> GitRefs:
        return self._call(
            lambda: self._api.list_repo_refs(
                self.name, repo_type=self.kind, include_pull_requests=True
            )
        )

    def commit(
        self, files: dict[str, Path], delete: Iterable[str], message: str, tag: str | None = None
    ) -> str:
        """Add `files`, delete those of `delete` that exist, and return the commit's id.

        Files that are there already are not sent again, so a second run resumes the first.
        """
        if tag:
            self.require_free_tag(tag, message)
        stale = sorted(self.files.intersection(delete))
        self.head = self._call(lambda: self._commit_once(files, stale, message))
        self.files = self.files.difference(stale).union(files)
        self._details = None
        if tag:
            self.tag_head(tag)
        return self.head

    def tag_head(self, tag: str) -> None:
        self._call(
            lambda: self._api.create_tag(
                self.name, tag=tag, revision=self.head, repo_type=self.kind, exist_ok=True
            )
        )

    def _commit_once(self, files: dict[str, Path], stale: list[str], message: str) -> str:
        """Safe to repeat, since a commit can land although its answer is lost."""
        if self._api.repo_info(self.name, repo_type=self.kind).sha != self.head:
            return self._landed_commit(message)
        additions = [CommitOperationAdd(name, path) for name, path in files.items()]
        deletions = [CommitOperationDelete(name) for name in stale]
        with warnings.catch_warnings():
            # The client takes a model's trained-on.parquet for a misplaced dataset.
            warnings.filterwarnings("ignore", "It seems that you are about to commit a data file")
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

    def _file_details(self) -> dict[str, RepoFile]:
        def list_files() -> dict[str, RepoFile]:
            tree = self._api.list_repo_tree(
                self.name, recursive=True, revision=self.head, repo_type=self.kind
            )
            return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}

        if self._details is None:
            self._details = self._call(list_files)
        return self._details

    def _call(self, request: Callable[[], T]) -> T:
        try:
            with explained(self.name):
                return retried(as_http_errors()(request))
        # So the client reports a card or a file that was turned down, and some of Xet's failures.
        except (ValueError, RuntimeError) as error:
            raise UserError(
                f"The Hub did not take the push to {self.name}: {on_one_line(error)}"
            ) from error
