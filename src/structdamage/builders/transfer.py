"""Fetch one file over HTTP: resumed, retried and verified before it gets its name."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import httpx2

from structdamage.builders.files.bundles import omission_from
from structdamage.dataset.source import Download
from structdamage.errors import UserError
from structdamage.hub.retries import MAX_ASKED_WAIT_S, asked_wait_s, retried
from structdamage.progress import track

T = TypeVar("T")
_TIMEOUT_S = 60
_HEADERS = {
    "User-Agent": "structdamage",  # Mendeley refuses Python's own
    "Accept-Encoding": "identity",  # ranges and checksums count the bytes of the file itself
}
_PROGRESS_STEP_BYTES = 1 << 20


def fetch(download: Download, target: Path) -> None:
    """`target` does not exist yet."""
    target.parent.mkdir(parents=True, exist_ok=True)
    partial_file = target.with_name(f".{target.name}.part")  # hidden, so that no build reads it
    version_file = partial_file.with_suffix(".version")
    _retried(
        download.url,
        attempt=partial(_resume, download, partial_file, version_file),
        progress=partial(_size_bytes, partial_file),
    )
    version_file.unlink(missing_ok=True)
    fault = fault_of(download, partial_file)
    if fault:
        partial_file.unlink()
        raise UserError(f"{download.url} was fetched, but {fault}.")
    partial_file.rename(target)


def fetch_bytes(url: str) -> bytes:
    """A small document, in memory."""

    def attempt() -> bytes:
        with _get(url, headers={}) as response:
            return b"".join(response.iter_raw())

    return _retried(url, attempt=attempt, progress=lambda: 0)


def _retried(url: str, *, attempt: Callable[[], T], progress: Callable[[], int]) -> T:
    try:
        return retried(attempt, progress=progress)
    except httpx2.HTTPStatusError as error:
        status = f"HTTP Error {error.response.status_code}: {error.response.reason_phrase}"
        if asked_wait_s(error) > MAX_ASKED_WAIT_S:
            status += f"; the host asks for a pause of {asked_wait_s(error) / 60:,.0f} minutes"
        raise UserError(f"{url} failed ({status}).") from error
    except (httpx2.RequestError, httpx2.InvalidURL) as error:
        raise UserError(f"{url} failed ({error}).") from error


@contextmanager
def _get(url: str, headers: dict[bytes, bytes]) -> Iterator[httpx2.Response]:
    """A successful response whose body is yet to be read."""
    if not url.startswith(("https://", "http://")):
        raise UserError(f"{url} is not an HTTP address.")
    try:
        client = httpx2.Client(headers=_HEADERS, timeout=_TIMEOUT_S, follow_redirects=True)
    except (ImportError, ValueError) as error:
        raise UserError(f"The proxy that the environment sets cannot be used ({error}).") from error
    with client, client.stream("GET", url, headers=headers) as response:
        response.raise_for_status()
        if response.status_code == httpx2.codes.ACCEPTED:  # a puzzle that only a browser solves
            raise UserError(f"{url} does not serve scripts (HTTP 202).")
        yield response


def _resume(download: Download, partial_file: Path, version_file: Path) -> None:
    """One attempt at the rest of the file. The host may send all of it instead."""
    with _get(download.url, _range_headers(download, partial_file, version_file)) as response:
        media_type = response.headers.get("Content-Type", "").partition(";")[0]
        if media_type.strip().lower() == "text/html":
            raise UserError(f"{download.url} gave a web page (a quota or a login), not the file.")
        version_file.write_bytes(_version_of(response))
        is_rest = response.status_code == httpx2.codes.PARTIAL_CONTENT
        with partial_file.open("ab") as file:
            file.truncate(_resume_offset(partial_file) if is_rest else 0)
            for _ in track(_write_body(response, file), download.file, _step_count(response)):
                pass


def _range_headers(
    download: Download, partial_file: Path, version_file: Path
) -> dict[bytes, bytes]:
    version = version_file.read_bytes() if version_file.exists() else b""
    headers = {}
    # Without a checksum or a version, the rest could be that of a different file.
    if _size_bytes(partial_file) and (download.checksum or version):
        headers[b"Range"] = b"bytes=%d-" % _resume_offset(partial_file)
        if version:
            headers[b"If-Range"] = version
    return headers


def _resume_offset(partial_file: Path) -> int:
    """The last byte is fetched again, since asking for what follows a whole file is an error."""
    return _size_bytes(partial_file) - 1


def _version_of(response: httpx2.Response) -> bytes:
    """What If-Range can send back to the host. It does not accept a weak ETag."""
    version = response.headers.get("ETag")
    if version is None or version.startswith("W/"):
        version = response.headers.get("Last-Modified", "")
    return version.encode(response.headers.encoding)


def _write_body(response: httpx2.Response, file: BinaryIO) -> Iterator[None]:
    """Yields once for each step of the progress bar."""
    steps_shown = 0
    # Raw, since some hosts call a .tar.gz gzip-encoded; and unbuffered, so a cut loses nothing.
    for chunk in response.iter_raw():
        file.write(chunk)
        while steps_shown < response.num_bytes_downloaded // _PROGRESS_STEP_BYTES:
            steps_shown += 1
            yield


def _step_count(response: httpx2.Response) -> float | None:
    length = response.headers.get("Content-Length", "")
    return int(length) / _PROGRESS_STEP_BYTES if length.isdecimal() else None


def _size_bytes(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def fault_of(download: Download, path: Path) -> str | None:
    """Why the file is not the one that was declared, if it is not."""
    size_bytes = path.stat().st_size
    if not size_bytes or _is_web_page(path):
        return "it is empty or a web page (a quota or a refusal), not the file"
    if download.size_bytes not in (None, size_bytes):
        return f"it has {size_bytes:,} bytes, not {download.size_bytes:,}"
    if download.checksum:
        algorithm, _, expected = download.checksum.partition(":")
        actual = _checksum(path, algorithm)
        if actual != expected.lower():
            return f"its checksum is {actual}, not {expected}"
        return None
    return omission_from(path)


def _is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(512).lstrip(b"\xef\xbb\xbf \t\r\n")  # a byte order mark, and blanks
    should_be_markup = path.name.lower().removesuffix(".part").endswith(".xml")
    return start.startswith(b"<") and not should_be_markup


def _checksum(path: Path, algorithm: str) -> str:
    digest = partial(_git_blob_state, path) if algorithm == "git" else algorithm
    with path.open("rb") as file:
        return hashlib.file_digest(file, digest).hexdigest()


def _git_blob_state(path: Path) -> Any:
    """Git hashes a header before the content."""
    return hashlib.sha1(b"blob %d\0" % path.stat().st_size)
