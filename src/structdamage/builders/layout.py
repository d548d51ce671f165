"""From where files lie to their `source_path`: without wrapper folders, the same for every mirror."""

import posixpath
import re

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.walk import Walk, is_image, same_content
from structdamage.builders.inventory import folder_of
from structdamage.builders.vocabulary import LabelMap, is_structural
from structdamage.dataset.source import Source
from structdamage.errors import BadInput

VIDEO_SUFFIXES = (".mp4", ".avi", ".mov", ".mkv", ".m4v", ".webm")
_DATA_SUFFIXES = (".xml", ".json", ".mat", ".npy", ".csv", ".xlsx", ".yaml", *VIDEO_SUFFIXES)


def source_paths(walk: Walk, source: Source) -> dict[str, FileRef]:
    """Files that have no place in the layout are added to the walk's problems."""
    if not source.layout:
        wrapper = _wrapper(walk.files, source)
        return _placed(walk, {path: path.removeprefix(wrapper) for path in walk.files})
    rules = [
        (re.compile(f"(?:^|/)(?P<all>{pattern})$", re.IGNORECASE), template)
        for pattern, template in source.layout.items()
    ]
    places = {}
    for path in walk.files:
        for rule, template in rules:
            if found := rule.search(path):
                # Group 1 is `all`, so {0} is the whole match and {1} the pattern's first group.
                places[path] = template.format(*found.groups(""))
                break
        else:
            walk.problems[path] = BadInput(
                "outside-layout", f"no part of {source.name} as published"
            )
    return _placed(walk, places)


def _placed(walk: Walk, places: dict[str, str]) -> dict[str, FileRef]:
    files: dict[str, FileRef] = {}
    for path, place in places.items():
        if place not in files:
            files[place] = walk.files[path]
        elif same_content(files[place], walk.files[path]):
            walk.problems[path] = BadInput("same-file", "it is there twice; one was read")
        else:
            walk.problems[path] = BadInput(
                "name-taken", f"another file is {place} already; keep one copy of the source"
            )
    return files


def _wrapper(files: dict[str, FileRef], source: Source) -> str:
    """The folders that all data files share, up to the first whose name means something."""
    data = [path for path in files if is_image(path) or path.lower().endswith(_DATA_SUFFIXES)]
    shared = posixpath.commonpath(list(set(map(folder_of, data))) or [""]).split("/")
    labels, wrapper = LabelMap(source), []
    for name in shared:
        if labels.get(name) or is_structural(name):
            break
        wrapper.append(name)
    if "sequences" in source.formats:
        # Of a lone specimen or family, the last shared folders are the names, not wrappers.
        rest = [path.split("/")[len(shared) : -1] for path in data]
        depth = max((sum(not is_structural(name) for name in names) for names in rest), default=0)
        has_video = any(path.lower().endswith(VIDEO_SUFFIXES) for path in data)
        wrapper = wrapper[: max(0, len(wrapper) - max(0, 2 - max(depth, has_video)))]
    return "".join(f"{name}/" for name in wrapper)
