"""Fetch one file over HTTP: resumed, retried and verified before it gets its name."""

import hashlib
import http.client
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

from structdamage.dataset.source import Download
from structdamage.errors import UserError
from structdamage.progress import track

T = TypeVar("T")
RETRY_WAITS_S = (1, 2, 4, 8, 16)
_TRANSIENT = {408, 429, 500, 502, 503, 504}
_BLOCK = 1 << 20


def open_url(url: str, headers: dict[str, str] | None = None) -> http.client.HTTPResponse:
    if not url.startswith(("https://", "http://")):
        raise UserError(f"{url} is not an HTTP address.")
    # Mendeley refuses Python's own User-Agent.
    request = urllib.request.Request(url, headers={"User-Agent": "structdamage", **(headers or {})})
    return urllib.request.urlopen(request, timeout=60)


def retried(url: str, attempt: Callable[[], T], progress: Callable[[], int] = int) -> T:
    """An attempt that got further than any before it does not use up a retry."""
    failures, best = 0, progress()
    while True:
        try:
            return attempt()
        except (
            urllib.error.URLError,
            http.client.HTTPException,
            ConnectionError,
            TimeoutError,
        ) as error:
            failures, best = (0, progress()) if progress() > best else (failures, best)
            is_final = isinstance(error, urllib.error.HTTPError) and error.code not in _TRANSIENT
            if is_final or failures == len(RETRY_WAITS_S):
                raise UserError(f"{url} failed ({error}).") from error
            time.sleep(RETRY_WAITS_S[failures])
            failures += 1


def fetch(download: Download, target: Path) -> bool:
    """Returns whether anything had to be transferred."""
    if target.exists():
        if fault := _fault(download, target):
            raise UserError(
                f"{target} is there already, but {fault}. Move it away to fetch it again."
            )
        return False
    target.parent.mkdir(parents=True, exist_ok=True)
    part = target.with_name(f".{target.name}.part")  # hidden, so that no build reads it
    version = part.with_suffix(".version")
    retried(download.url, partial(_resume, download, part, version), partial(_size, part))
    version.unlink(missing_ok=True)
    if fault := _fault(download, part):
        part.unlink()
        raise UserError(f"{download.url} was fetched, but {fault}.")
    part.rename(target)
    return True


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _resume(download: Download, part: Path, version: Path) -> None:
    headers = {}
    # Without a checksum or a version, the rest could be that of a different file.
    if _size(part) and (download.checksum or _size(version)):
        headers["Range"] = (
            f"bytes={_size(part) - 1}-"  # one byte again, or a whole file is an error
        )
        if _size(version):
            headers["If-Range"] = version.read_text()
    with open_url(download.url, headers) as response:
        if response.headers.get_content_type() == "text/html":
            raise UserError(f"{download.url} gave a web page (a quota or a login), not the file.")
        etag = response.headers.get("ETag", "W/")
        version.write_text(
            response.headers.get("Last-Modified", "") if etag.startswith("W/") else etag
        )
        with part.open("ab") as file:
            file.truncate(_size(part) - 1 if response.status == 206 else 0)
            total = response.length and response.length / _BLOCK
            for block in track(iter(partial(response.read, _BLOCK), b""), download.file, total):
                file.write(block)
        if response.length:
            raise ConnectionError("the connection closed early")


def _fault(download: Download, path: Path) -> str | None:
    size = path.stat().st_size
    with path.open("rb") as file:
        start = file.read(512).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
        is_markup = path.name.lower().removesuffix(".part").endswith(".xml")
        if not size or (start.startswith(b"<") and not is_markup):
            return "it is empty or a web page (a quota or a refusal), not the file"
        if download.size_bytes not in (None, size):
            return f"it has {size:,} bytes, not {download.size_bytes:,}"
        if not download.checksum:
            return None
        file.seek(0)
        kind, _, expected = download.checksum.partition(":")
        state = hashlib.sha1(b"blob %d\0" % size) if kind == "git" else hashlib.new(kind)
        found = hashlib.file_digest(file, lambda: state).hexdigest()
    return None if found == expected.lower() else f"its checksum is {found}, not {expected}"
