"""What an archive lists, and the files that this amounts to: links followed, repeats named."""

import posixpath
from typing import Literal, NamedTuple

from structdamage.builders.files.reference import FileRef, same_content
from structdamage.errors import BadInput

_MAX_LINKS_IN_A_ROW = 40  # as in Linux; more must be a circle

Listed = tuple[str, FileRef | BadInput]  # a path, and its file or why that cannot be read


class Entry(NamedTuple):
    """One line of an archive's list, other than a folder."""

    name: str
    kind: Literal["file", "hard link", "symbolic link", "special"] = "file"
    target: str = ""  # of a link
    file: FileRef | None = None


def files_of(entries: list[Entry]) -> list[Listed]:
    """One for each entry. Of several with one name the last counts, as when it is unpacked."""
    latest: dict[str, Entry] = {}
    replaced = []
    for entry in entries:
        if entry.kind == "hard link":
            # It shares the content that its target had at that point.
            target = latest.get(_normal(entry.target))
            entry = target._replace(name=entry.name) if target else entry
        name = _normal(entry.name)
        if name in latest:
            replaced.append(latest[name])
        latest[name] = entry

    files = {name: _file_of(entry, latest) for name, entry in latest.items()}
    for entry in replaced:
        name = _normal(entry.name)
        problem = _why_replaced(name, earlier=entry.file, later=files[name])
        while name in files:
            name = with_tilde(name)
        files[name] = problem
    return list(files.items())


def with_tilde(path: str) -> str:
    """`a.jpg` becomes `a~.jpg`."""
    stem, suffix = posixpath.splitext(path)
    return f"{stem}~{suffix}"


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


def _file_of(entry: Entry, by_name: dict[str, Entry]) -> FileRef | BadInput:
    if entry.kind == "special":
        return BadInput("unreadable", "not a regular file; put the unpacked folder here")
    reached: Entry | None = entry
    for _ in range(_MAX_LINKS_IN_A_ROW):
        if not reached or reached.kind != "symbolic link":
            break
        folder = posixpath.dirname(_normal(reached.name))
        reached = by_name.get(_normal(posixpath.join(folder, reached.target)))
    if reached and reached.file:
        return reached.file
    return BadInput(
        "unreadable",
        f"a link to {entry.target}, which is no file of its archive; put the unpacked folder here",
    )


def _why_replaced(name: str, *, earlier: FileRef | None, later: FileRef | BadInput) -> BadInput:
    if earlier and isinstance(later, FileRef) and same_content(earlier, later):
        return BadInput("same-file", "it is in its archive twice; one was read")
    return BadInput(
        "name-taken",
        f"its archive holds a later {name}, which was read; to keep both, unpack it and rename one",
    )
