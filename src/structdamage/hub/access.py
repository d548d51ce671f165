"""Read from the Hub, with its failures put as messages for users."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2
from huggingface_hub import HfApi, errors, hf_hub_download

from structdamage.errors import UserError
from structdamage.hub.retries import status_of

_XET_STATUS = re.compile(r"HTTP status \w+ error \((\d{3})")


@contextmanager
def as_http_errors() -> Iterator[None]:
    """Raise as `httpx2.HTTPError` the failed requests that the client reports in other ways."""
    try:
        yield
    except (httpx2.HTTPError, errors.OfflineModeIsEnabled):
        raise
    except json.JSONDecodeError as error:
        # Some answers are parsed before their status is looked at, such as a gateway's error page.
        raise httpx2.RemoteProtocolError("Its answer was no JSON.") from error
    except (OSError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and isinstance(error.__cause__, httpx2.HTTPError):
            raise error.__cause__ from None  # an upload over LFS
        # Xet, which is written in Rust, gives its status only as text.
        if status := _XET_STATUS.search(str(error)):
            request = httpx2.Request("POST", "")
            response = httpx2.Response(int(status[1]), request=request)
            raise httpx2.HTTPStatusError(str(error), request=request, response=response) from error
        if isinstance(error, ConnectionError | TimeoutError):
            raise httpx2.NetworkError(str(error)) from error
        raise


@contextmanager
def explained(repo: str) -> Iterator[None]:
    """Turn the Hub's failures inside the block into a `UserError` about `repo`."""
    try:
        with as_http_errors():
            yield
    except errors.HFValidationError as error:
        raise UserError(f"{repo} is no repository name. Write ORG/NAME.") from error
    except errors.GatedRepoError as error:
        raise UserError(
            f"Access to {repo} is gated. Ask for it on the Hub's page, and run `hf auth login`"
            " with the account that was granted it."
        ) from error
    except (errors.RepositoryNotFoundError, errors.RevisionNotFoundError) as error:
        raise UserError(
            f"{repo} is neither a folder here nor on the Hub. If it is private, run `hf auth login`."
        ) from error
    except errors.RemoteEntryNotFoundError as error:
        raise UserError(f"{repo} lacks a file that `structdamage push` writes: {error}") from error
    except (httpx2.HTTPError, errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled) as error:
        raise UserError(f"The Hub failed for {repo}: {on_one_line(error)} {_fix(error)}") from error


def _fix(error: Exception) -> str:
    # A failed download is reported as a file that the cache lacks.
    status = status_of(error) or status_of(error.__cause__ or error)
    if status in (401, 403):
        return "Run `hf auth login` with a token that allows it."
    return "Run the command again."


def on_one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


def exists(name: str, kind: str) -> bool:
    with explained(name):
        return HfApi().repo_exists(name, repo_type=kind)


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
