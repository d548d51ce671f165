"""Download sources into the raw folder. One that fails does not stop the rest."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from structdamage.builders.declarations import SETTINGS_FILE, catalogue_names, declared, sources
from structdamage.builders.transfer import fetch, open_url, retried
from structdamage.dataset.source import Download
from structdamage.errors import UserError
from structdamage.storage import Location


class Outcome(msgspec.Struct):
    source: str
    status: Literal["downloaded", "present", "manual", "failed"]
    message: str = ""


def download(names: Sequence[str] = (), *, raw: Location = "raw") -> list[Outcome]:
    """Fetch these sources or, without names, the whole catalogue."""
    names = [names] if isinstance(names, str) else list(names or catalogue_names())
    for name in names:
        if not (Path(raw) / name / SETTINGS_FILE).exists():
            sources(name)  # refuses a misspelt name before any transfer
    return [_download(Path(raw) / name) for name in names]


def _download(folder: Path) -> Outcome:
    where = f"Put the download, packed or not, in {folder}."
    try:
        source = declared(folder)
        if not source.downloads:
            if any(path.name != SETTINGS_FILE for path in folder.glob("[!.]*")):
                return Outcome(folder.name, "present")
            return Outcome(folder.name, "manual", f"{source.manual_download} {where}".strip())
        files = [file for entry in source.downloads for file in _files(entry)]
        fetched = [fetch(file, folder / Path(file.file.replace("\\", "/")).name) for file in files]
    except (UserError, OSError) as error:
        return Outcome(folder.name, "failed", f"{error} Run this again, or use a browser. {where}")
    return Outcome(folder.name, "downloaded" if any(fetched) else "present")


def _files(entry: Download) -> list[Download]:
    """An entry without a file name is a Zenodo or Mendeley record that lists its files."""
    if entry.file:
        return [entry]
    try:
        listing = json.loads(retried(entry.url, lambda: open_url(entry.url).read()))
        if isinstance(listing, dict):
            files = [
                Download(f["links"]["self"], f["key"], f["checksum"], f["size"])
                for f in listing["files"]
            ]
        else:
            details = [(file["filename"], file["content_details"]) for file in listing]
            files = [
                Download(d["download_url"], n, f"sha256:{d['sha256_hash']}", d["size"])
                for n, d in details
            ]
    except (ValueError, LookupError, TypeError) as error:
        raise UserError(f"{entry.url} gave no list of files.") from error
    if not files:
        raise UserError(f"{entry.url} lists no files.")
    return files
