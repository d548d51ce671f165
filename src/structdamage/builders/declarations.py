"""Load declarations: the catalogue's, and the `source.toml` that adds or overrides one."""

import codecs
import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from structdamage.builders.vocabulary import plain, split_named, target_named
from structdamage.dataset.source import Source
from structdamage.dataset.views import VIEWS
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import terms_of
from structdamage.taxonomy import LABEL_TARGETS, NAMES, SURFACES

SETTINGS_FILE = "source.toml"
_CATALOGUE = Path(__file__).parent / "catalogue"
# A user's folder must not be able to outrank a publisher.
_USER_KEYS = [key for key in Source.__struct_fields__ if key not in ("name", "origin", "publisher")]
_SPELLINGS = {"licence": "license", "label": "labels"}


def catalogue_names() -> list[str]:
    return sorted(path.stem for path in _CATALOGUE.glob("*.toml"))


def sources(name: str | None = None) -> list[Source]:
    """The catalogue, or one entry of it."""
    if name is not None and name not in catalogue_names():
        raise UserError(f"There is no source {name!r}. {suggest(name, catalogue_names())}")
    return [
        msgspec.convert(_entry(each), Source) for each in ([name] if name else catalogue_names())
    ]


def declared(folder: Path) -> Source:
    """The declaration that applies to a folder of `--raw`."""
    entry, path = _entry(folder.name), folder / SETTINGS_FILE
    if (folder / f"{SETTINGS_FILE}.txt").exists() and not path.exists():
        raise UserError(f"{path}.txt: rename it to {SETTINGS_FILE}, or it has no effect.")
    if not path.exists():
        return msgspec.convert(entry, Source)
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return _checked(msgspec.convert(_overridden(entry, settings), Source, strict=False))
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f'{path}: {error}. Write each setting once, as key = "value" with straight quotes;'
            " put text with backslashes in 'single quotes'."
        ) from error
    except (msgspec.ValidationError, UserError) as error:
        raise UserError(f"{path}: {str(error).replace('`$.', '`')}") from error


@cache
def _entry(name: str) -> dict[str, Any]:
    if name not in catalogue_names():
        return {"name": name}
    entry = tomllib.loads((_CATALOGUE / f"{name}.toml").read_text(encoding="utf-8"))
    return {"name": name, "origin": "publisher", **entry}


def _overridden(entry: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    settings = {_SPELLINGS.get(key.lower(), key.lower()): value for key, value in written.items()}
    for key in settings:
        if key not in _USER_KEYS:
            raise UserError(f"there is no setting {key!r}. {suggest(key, _USER_KEYS)}")
    for key in ("exclude", "skip", "annotated_for", "conflicts"):
        if isinstance(settings.get(key), str):
            settings[key] = [settings[key]]
    if isinstance(split := settings.get("split"), str):
        settings["split"] = split_named(split) or plain(split)
    loosens = settings.get("commercial_use") or settings.get("redistributable")
    if loosens and not settings.get("permission"):
        raise UserError('say who allowed this and when, as permission = "...".')
    if "license" in settings:
        settings["license"] = terms_of(str(settings["license"])).license
        if settings["license"] != entry.get("license"):
            settings.setdefault("evidence", f"Stated in {SETTINGS_FILE}.")
            if "license" in entry:
                claim = f"The catalogue records {entry['license']}. {entry['evidence']}"
                settings["conflicts"] = [*entry.get("conflicts", []), claim]
    if "format" in settings:
        settings.setdefault("layout", {})
    if "group" in settings:
        settings = {"group_block": None, "group_basis": ""} | settings
    if isinstance(labels := settings.get("labels"), dict):
        if misplaced := [k for k in labels if k in _USER_KEYS and not target_named(str(labels[k]))]:
            raise UserError(f"{misplaced[0]} stands under [labels]. Move it above that line.")
        settings["labels"] = entry.get("labels", {}) | labels
    return entry | settings


def _checked(source: Source) -> Source:
    surface = source.surface
    if isinstance(surface, str):
        surface = _choice("surface", surface, SURFACES)
    elif surface:
        surface = {key: _choice("surface", value, SURFACES) for key, value in surface.items()}
    patterns = [source.group, *source.layout, *source.bad_annotations]
    for pattern in [*patterns, *(surface if isinstance(surface, dict) else ())]:
        try:
            re.compile(pattern)
        except re.error as error:
            raise UserError(f"{pattern!r} is not a regular expression: {error}.") from error
    if source.config in VIEWS or not re.fullmatch(r"[a-z0-9][a-z0-9_-]*", source.config):
        raise UserError(
            f"config {source.config!r} must be lower-case letters, digits, - and _,"
            f" and none of {', '.join(VIEWS)}."
        )
    try:
        codecs.lookup(source.name_encoding)
    except LookupError as error:
        raise UserError(f'name_encoding: {error}. Try "gbk", "cp932" or "cp437".') from error
    return msgspec.structs.replace(
        source,
        surface=surface,
        format=tuple(plain(name) for name in source.formats),
        labels={k: _choice(f"label {k}", v, LABEL_TARGETS) for k, v in source.labels.items()},
        annotated_for=tuple(_choice("annotated_for", name, NAMES) for name in source.annotated_for),
    )


def _choice(key: str, value: str, choices: tuple[str, ...]) -> str:
    if (target := target_named(value)) in choices:
        return str(target)
    raise UserError(f"{key} cannot be {value!r}. {suggest(value, choices)}")
