"""What Zenodo, Figshare, Dataverse and Mendeley say of a record's files: names, sizes, checksums."""

import json
import posixpath
import re
from typing import Any
from urllib.parse import unquote, urljoin

import msgspec

from structdamage.builders.transfer import fetch_bytes
from structdamage.dataset.source import Download
from structdamage.errors import UserError

_ZENODO_FILE = re.compile(
    r"(?P<host>https?://[^/]+)(?:/api)?/records?/(?P<record>\d+)/files/(?P<name>[^/?]+)"
)
_ALGORITHMS = ("md5", "sha1", "sha256", "sha512")

Json = dict[str, Any]


def listed_files(url: str) -> list[Download]:
    """The files of the record at this address of a host's API."""
    try:
        files = _parse(json.loads(fetch_bytes(url)), url)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UserError(f"{url} gave no list of files.") from error
    if not files:
        raise UserError(f"{url} lists no files.")
    return files


def with_published_checksum(file: Download) -> Download:
    """A Zenodo file's address names its record, which can be asked. Any other is left as it is."""
    match = None if file.checksum else _ZENODO_FILE.match(file.url)
    if not match:
        return file
    url = f"{match['host']}/api/records/{match['record']}"
    for listed in listed_files(url):
        if listed.file == unquote(match["name"]):
            return msgspec.structs.replace(listed, url=file.url, file=file.file)
    raise UserError(f"{url} does not list {file.file}.")


def _parse(record: Any, url: str) -> list[Download]:
    """Each host is known by the shape of its answer."""
    if isinstance(record, list):
        return [_mendeley_file(entry) for entry in record]
    if "data" in record:
        version = record["data"].get("latestVersion", record["data"])
        return [_dataverse_file(entry, url) for entry in version["files"]]
    return [
        _figshare_file(entry) if "download_url" in entry else _zenodo_file(entry)
        for entry in record["files"]
        if not entry.get("is_link_only")  # Figshare's pointer to a page elsewhere
    ]


def _zenodo_file(entry: Json) -> Download:
    return Download(
        url=entry["links"]["self"],
        file=entry["key"],
        checksum=_checksum(*entry["checksum"].split(":")),
        size_bytes=entry["size"],
    )


def _figshare_file(entry: Json) -> Download:
    return Download(
        url=entry["download_url"],
        file=entry["name"],
        checksum=_checksum("md5", entry.get("computed_md5") or entry.get("supplied_md5")),
        size_bytes=entry["size"],
    )


def _dataverse_file(entry: Json, record_url: str) -> Download:
    """One by one, since Dataverse leaves large files out of its bundles."""
    details = entry["dataFile"]
    url = urljoin(record_url, f"/api/access/datafile/{details['id']}")
    name = details["filename"]
    size_bytes = details["filesize"]
    if "originalFileFormat" in details:
        # It serves a table converted, but its checksum is that of the upload.
        url += "?format=original"
        name = details.get("originalFileName", name)
        size_bytes = details.get("originalFileSize")
    return Download(
        url=url,
        file=posixpath.join(entry.get("directoryLabel", ""), name),
        checksum=_checksum(details["checksum"]["type"], details["checksum"]["value"]),
        size_bytes=size_bytes,
    )


def _mendeley_file(entry: Json) -> Download:
    details = entry["content_details"]
    return Download(
        url=details["download_url"],
        file=entry["filename"],
        checksum=_checksum("sha256", details["sha256_hash"]),
        size_bytes=details["size"],
    )


def _checksum(algorithm: str, value: str | None) -> str:
    """Empty if there is none that can be checked."""
    algorithm = algorithm.lower().replace("-", "")
    return f"{algorithm}:{value}" if value and algorithm in _ALGORITHMS else ""
