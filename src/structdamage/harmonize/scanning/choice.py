"""Which sources a build holds: those that it reads from `raw`, and those that it keeps."""

import os
from pathlib import Path
from typing import NamedTuple

from structdamage.builders.declarations import SETTINGS_FILE, catalogue_names, declared
from structdamage.builders.files.archives import ARCHIVE_SUFFIX
from structdamage.builders.files.walk import is_image
from structdamage.dataset.info import Info
from structdamage.errors import UserError, suggest
from structdamage.harmonize import last_build
from structdamage.harmonize.scanning import snapshots
from structdamage.harmonize.scanning.snapshots import Snapshot
from structdamage.harmonize.workspace import Workspace


class Request(NamedTuple):
    raw: Path
    names: list[str]
    remove: list[str]


class Choice(NamedTuple):
    raw: Path
    fresh: list[str]
    kept: list[str]


def choose(request: Request, earlier: Info | None) -> Choice:
    raw = request.raw
    present = _folders_in(raw)
    tallies = earlier.tallies if earlier else {}
    built = [name for name, tally in tallies.items() if tally.kept or tally.merged]
    _check_names(request, present=present, built=built)

    fresh = sorted(set(request.names or present) - set(request.remove))
    kept = sorted(set(built) - set(fresh) - set(request.remove))
    if kept and not request.names and not request.remove:
        raise dropping(kept[0], f"{raw} has no folder of that name")
    if not fresh and not kept:
        raise UserError(
            f"There is nothing to build in {raw}. Put each dataset in a folder of its own there,"
            f" such as {raw / 'my-photos'}, or name another place with --raw."
        )
    return Choice(raw=raw, fresh=fresh, kept=kept)


def scan_sources(choice: Choice, workspace: Workspace) -> list[Snapshot]:
    """Sorted by name. A kept source is as last scanned, unless its settings have changed."""
    # All settings are read first, so that a slip in one does not show only after long scans.
    sources = {name: declared(choice.raw / name) for name in choice.fresh}
    last = last_build.load(workspace.cache)
    taken = {}
    for name in choice.kept:
        snapshot = None
        if name in last.snapshots:
            snapshot = snapshots.stored(last.snapshots[name], workspace.cache)
        if snapshot:
            snapshot = _under_current_settings(snapshot, choice.raw / name, workspace)
        if snapshot:
            taken[name] = snapshot
        elif (choice.raw / name).is_dir():
            sources[name] = declared(choice.raw / name)
        else:
            why = f"its scan is no longer cached, and {choice.raw} has no folder of that name"
            raise dropping(name, why)
    for name, source in sources.items():
        taken[name] = snapshots.take(choice.raw / name, source, workspace.cache, workspace.pool)
    return [taken[name] for name in sorted(taken)]


def _under_current_settings(
    snapshot: Snapshot, folder: Path, workspace: Workspace
) -> Snapshot | None:
    """None if the folder must be read again. A take-down needs nothing there but its settings."""
    names = [path.name for path in folder.glob("[!.]*")]
    if not names:
        return snapshot
    source = declared(folder)
    if source == snapshot.declared:
        return snapshot
    if any(name.lower() != SETTINGS_FILE for name in names):
        return None
    return snapshots.restated(snapshot, source, workspace.cache)


def dropping(name: str, why: str) -> UserError:
    return UserError(
        f"This build would drop the source {name}: {why}. Put it back, name only the sources to"
        f" refresh, or confirm with --remove {name}."
    )


def refuse_nesting(raw: Path, out: Path) -> None:
    places = [raw, *(raw / name for name in _folders_in(raw))]  # a source may be a link
    if any(out.resolve().is_relative_to(place.resolve()) for place in places):
        raise UserError(
            f"--out {out} is inside --raw {raw}, which is only ever read. Choose another."
        )


def advice_on_loose_files(raw: Path) -> list[str]:
    """For images and archives that were put in `raw` itself rather than in a source's folder."""
    names = sorted(os.listdir(raw)) if raw.is_dir() else []
    for name in names:
        if is_image(name) or ARCHIVE_SUFFIX.search(name):
            return [f"{raw / name} was not read. Move it into a source's folder."]
    return []


def _folders_in(raw: Path) -> list[str]:
    if not raw.is_dir():
        return []
    names = [path.name for path in raw.iterdir() if path.is_dir()]
    return sorted(name for name in names if not name.startswith((".", "__")))


def _check_names(request: Request, *, present: list[str], built: list[str]) -> None:
    for name in request.remove:
        if name not in built and name not in present:
            raise UserError(
                f"--remove {name}: the dataset has no such source. {suggest(name, built)}"
            )
    for name in request.names:
        if name in present:
            continue
        if name in catalogue_names():
            hint = f"Run `structdamage download {name}` first."
        else:
            hint = suggest(name, sorted({*present, *catalogue_names()}))
        raise UserError(f"{request.raw / name} does not exist. {hint}")
