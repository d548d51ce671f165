"""Load declarations: the catalogue's, and the `source.toml` that adds or overrides one."""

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
    path = folder / SETTINGS_FILE
    if not path.exists():
        if (folder / f"{SETTINGS_FILE}.txt").exists():
            raise UserError(f"{path}.txt: rename it to {SETTINGS_FILE}, or it has no effect.")
        return msgspec.convert(entry, Source)
    written = _read_toml(path)
    try:
        return with_settings(entry, written)
    except (msgspec.ValidationError, UserError) as error:
        message = str(error).replace("`$.", "`")  # msgspec writes the key `tile` as `$.tile`
        raise UserError(f"{path}: {message}") from error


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
