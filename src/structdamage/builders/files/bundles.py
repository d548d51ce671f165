"""The zip in which Dataverse sends a dataset. Only a note inside tells what it has left out."""

import re
import zipfile
import zlib
from pathlib import Path

MANIFEST = "MANIFEST.TXT"
_OMISSION = re.compile(r"^.*(?:skipped because|CANNOT BE DOWNLOADED).*", re.MULTILINE)


def omission_in(manifest: bytes) -> str | None:
    """Why the bundle is incomplete, if it is."""
    lines = _OMISSION.findall(manifest.decode(errors="replace"))
    if not lines:
        return None
    first = " ".join(lines[0].split()).rstrip(".")
    return f"Dataverse left {len(lines)} of the files out ({first}); download them one by one"


def omission_from(path: Path) -> str | None:
    """The same, of any file."""
    try:
        with zipfile.ZipFile(path) as bundle:
            return omission_in(bundle.read(MANIFEST))
    except (zipfile.BadZipFile, zlib.error, KeyError, ValueError, RuntimeError, EOFError):
        return None  # no bundle; a faulty archive is reported by the build
