"""Read from the Hub, with its failures put as messages for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download

from structdamage.errors import UserError
from structdamage.hub.retries import status_of


@contextmanager
def explained(repo: str) -> Iterator[None]:
    """Turn the Hub's failures inside the block into a `UserError` about `repo`."""
    try:
        yield
    except errors.HFValidationError as error:
        raise UserError(f"{repo} is no repository name. Write ORG/NAME.") from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise UserError(
            f"{repo} is neither a folder here nor on the Hub. If it is private, run `hf auth login`."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise UserError(f"{repo} lacks a file that `structdamage push` writes: {error}") from error
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        if status_of(error) in (401, 403):
            fix = "Run `hf auth login` with a token that allows it."
        else:
            fix = "Run the command again."
        on_one_line = " ".join(str(error).split())
        raise UserError(f"The Hub failed for {repo}: {on_one_line} {fix}") from error


def head_commit(name: str, kind: str) -> str:
    """`name` is ORG/NAME or ORG/NAME@REVISION, and `kind` is "dataset" or "model"."""
    repo, _, revision = name.partition("@")
    with explained(name):
        return str(HfApi().repo_info(repo, repo_type=kind, revision=revision or None).sha)


def download(name: str, kind: str, file: str, commit: str | None) -> Path:
    """The path of a repository's file in the local cache, fetched if it is not there yet."""
    repo = name.partition("@")[0]
    with explained(name):
        return Path(hf_hub_download(repo, file, repo_type=kind, revision=commit))
