"""Download sources into the raw folder. One that fails does not stop the rest."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from structdamage.builders.declarations import SETTINGS_FILE, catalogue_names, declared, sources
from structdamage.builders.transfer import fetch, fetch_bytes
from structdamage.dataset.source import Download
from structdamage.errors import UserError
from structdamage.storage import Location


class Outcome(msgspec.Struct):
    """What became of one source."""

    source: str
    status: Literal["downloaded", "present", "manual", "failed"]
    message: str = ""  # what the user should do, if anything


def download(names: Sequence[str] = (), *, raw: Location = "raw") -> list[Outcome]:
    """Fetch and verify sources. A transfer that was cut short is resumed.

    Args:
        names: Sources of the catalogue, or folders of `raw` whose source.toml lists
            `downloads`. Without any, the whole catalogue is fetched.
        raw: The folder that gets a subfolder for each source.

    Returns:
        An outcome for each source, in order. Its `status` is "downloaded", "present" if nothing
        had to be transferred, "manual" if the user must fetch it, or "failed". For the last two,
        its `message` says what to do. A source that fails does not stop the rest.

    Raises:
        UserError: A name is unknown. Nothing has been transferred then.
    """
    if isinstance(names, str):
        names = [names]
    names = list(names or catalogue_names())
    for name in names:
        if not (Path(raw) / name / SETTINGS_FILE).exists():
            sources(name)  # refuses a misspelt name before any transfer
    return [_download_source(Path(raw) / name) for name in names]


def _download_source(folder: Path) -> Outcome:
    by_hand = f"Put the download, packed or not, in {folder}."
    try:
        source = declared(folder)
        if source.downloads:
            has_fetched = _fetch_all(source.downloads, folder)
            return Outcome(folder.name, status="downloaded" if has_fetched else "present")
        if _holds_data(folder):
            return Outcome(folder.name, status="present")
    except (UserError, OSError) as error:
        message = f"{error} Run this again, or use a browser. {by_hand}"
        return Outcome(folder.name, status="failed", message=message)
    message = f"{source.manual_download} {by_hand}".strip()
    return Outcome(folder.name, status="manual", message=message)


def _holds_data(folder: Path) -> bool:
    visible_files = folder.glob("[!.]*")
    return any(path.name != SETTINGS_FILE for path in visible_files)


def _fetch_all(entries: Sequence[Download], folder: Path) -> bool:
    """Returns whether anything had to be transferred."""
    files = []
    for entry in entries:
        files += [entry] if entry.file else _listed_files(entry.url)
    has_fetched = False
    for file in files:
        name = Path(file.file.replace("\\", "/")).name  # a host must not choose the folder
        if fetch(file, folder / name):
            has_fetched = True
    return has_fetched


def _listed_files(url: str) -> list[Download]:
    """An entry without a file name is a Zenodo or Mendeley record that lists its files."""
    try:
        listing = json.loads(fetch_bytes(url))
        if isinstance(listing, dict):
            files = [_zenodo_file(entry) for entry in listing["files"]]
        else:
            files = [_mendeley_file(entry) for entry in listing]
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{url} gave no list of files.") from error
    if not files:
        raise UserError(f"{url} lists no files.")
    return files


def _zenodo_file(entry: dict[str, Any]) -> Download:
    return Download(
        url=entry["links"]["self"],
        file=entry["key"],
        checksum=entry["checksum"],
        size_bytes=entry["size"],
    )


def _mendeley_file(entry: dict[str, Any]) -> Download:
    details = entry["content_details"]
    return Download(
        url=details["download_url"],
        file=entry["filename"],
        checksum=f"sha256:{details['sha256_hash']}",
        size_bytes=details["size"],
    )
