"""Load declarations: the catalogue's, and the `source.toml` that adds or overrides one."""

import os
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from structdamage.builders.settings import SETTINGS_FILE as SETTINGS_FILE
from structdamage.builders.settings import with_settings
from structdamage.dataset.source import Source
from structdamage.errors import UserError, suggest

_CATALOGUE = Path(__file__).parent / "catalogue"
# What comes of saving it where suffixes are hidden
_MISNAMED_SETTINGS = (f"{SETTINGS_FILE}.txt", f"{SETTINGS_FILE}.toml")


def catalogue_names() -> list[str]:
    return sorted(path.stem for path in _CATALOGUE.glob("*.toml"))


def sources(name: str | None = None) -> list[Source]:
    """List the catalogue of public datasets. It needs no network.

    Args:
        name: The one source to describe. Without it, all are listed.

    Returns:
        The declaration of each source, sorted by name: its licence and the evidence for it,
        its citation, downloads and labels. With `name`, a list of one.

    Raises:
        UserError: The catalogue has no source of that name.
    """
    names = catalogue_names()
    if name is not None:
        if name not in names:
            raise UserError(f"There is no source {name!r}. {suggest(name, names)}")
        names = [name]
    return [msgspec.convert(entry, Source) for entry in map(_catalogue_entry, names)]


def declared(folder: Path) -> Source:
    """The declaration that applies to a folder of `--raw`."""
    entry = _catalogue_entry(folder.name)
    path = settings_file(folder)
    if path is None:
        return msgspec.convert(entry, Source)
    written = _read_toml(path)
    try:
        return with_settings(entry, written)
    except (msgspec.ValidationError, UserError) as error:
        message = str(error).replace("`$.", "`")  # msgspec writes the key `tile` as `$.tile`
        raise UserError(f"{path}: {message}") from error


def settings_file(folder: Path) -> Path | None:
    """The folder's `source.toml`, in any case of letters, as macOS and Windows would find it."""
    names = sorted(os.listdir(folder)) if folder.is_dir() else []
    found = [name for name in names if name.lower() == SETTINGS_FILE]
    if len(found) > 1:
        raise UserError(f"{folder} has both {found[0]} and {found[1]}. Keep one.")
    if found:
        return folder / found[0]
    for name in names:
        if name.lower() in _MISNAMED_SETTINGS:
            raise UserError(f"{folder / name}: rename it to {SETTINGS_FILE}, or it has no effect.")
    return None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f'{path}: {error}. Write each setting once, as key = "value" with straight quotes;'
            " put text with backslashes in 'single quotes'."
        ) from error


@cache
def _catalogue_entry(name: str) -> dict[str, Any]:
    """The name alone, for a source of the user's own."""
    if name not in catalogue_names():
        return {"name": name}
    entry = tomllib.loads((_CATALOGUE / f"{name}.toml").read_text(encoding="utf-8"))
    return {"name": name, "origin": "publisher", **entry}
