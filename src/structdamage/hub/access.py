"""Read from the Hub, with its failures put as messages for users."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download

from structdamage.errors import UserError


@contextmanager
def explained(repo: str) -> Iterator[None]:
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
        is_refusal = status_of(error) in (401, 403)
        fix = (
            "Run `hf auth login` with a token that allows it."
            if is_refusal
            else "Run the command again."
        )
        raise UserError(
            f"The Hub failed for {repo}: {' '.join(str(error).split())} {fix}"
        ) from error


def status_of(error: Exception) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def head_commit(name: str, kind: str) -> str:
    """`name` is ORG/NAME or ORG/NAME@REVISION."""
    repo, _, revision = name.partition("@")
    with explained(name):
        return str(HfApi().repo_info(repo, repo_type=kind, revision=revision or None).sha)


def download(name: str, kind: str, file: str, commit: str | None) -> Path:
    with explained(name):
        return Path(hf_hub_download(name.partition("@")[0], file, repo_type=kind, revision=commit))
