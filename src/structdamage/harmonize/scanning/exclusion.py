"""Which files the patterns of `exclude` mean, and whether they withdraw or only skip them."""

import re
from collections.abc import Iterator, Mapping

from structdamage.builders.declarations import SETTINGS_FILE
from structdamage.builders.files.walk import clean_path, globs
from structdamage.dataset.content import part_of_file

EXCLUDED = f"excluded: by {SETTINGS_FILE}"
_WILDCARD = re.compile(r"[*?]")


def excluded_paths(patterns: tuple[str, ...], on_disk: Mapping[str, str]) -> dict[str, str]:
    """The pattern that excludes each path. `on_disk` gives, for every path, where it lies.

    A source_path gains or loses its first folders when a sibling folder comes or goes. So a
    pattern that matches none may stand for the path on disk, or for the end of a path.
    """
    excluded: dict[str, str] = {}
    for pattern in patterns:
        exact = globs((pattern,))
        matches = [path for path in on_disk if _matches(exact, path)]
        if not matches:
            loose = globs((pattern, f"*/{clean_path(pattern)}"))
            matches = [path for path in on_disk if _matches(loose, on_disk[path])]
        for path in matches:
            if path not in excluded or names_the_file(pattern, path):
                excluded[path] = pattern
    return excluded


def names_the_file(pattern: str, path: str) -> bool:
    """As opposed to its folder, or to a kind of name such as `*_thumb.jpg`."""
    name = clean_path(pattern).rpartition("/")[2]
    stem = name.rpartition(".")[0] or name
    return not _WILDCARD.search(stem) and _matches(globs((name,)), path.rpartition("/")[2])


def advice_on(patterns: tuple[str, ...], excluded: Mapping[str, str]) -> Iterator[str]:
    for pattern in patterns:
        paths = [path for path in excluded if excluded[path] == pattern]
        name = clean_path(pattern).rpartition("/")[2]
        if (
            paths
            and _WILDCARD.search(name)
            and name != "*"
            and not names_the_file(pattern, paths[0])
        ):
            yield (
                f"exclude = {pattern!r} skips {len(paths):,} files, but not their copies under other"
                " names. To withdraw a picture, name its file without a wildcard."
            )
        files = sorted({_whole_file(path) for path in paths if names_the_file(pattern, path)})
        if len(files) > 1 and not _WILDCARD.search(pattern):
            yield (
                f"exclude = {pattern!r} could mean {files[0]} or {files[1]}, so all such files are"
                " withdrawn. Write the whole source_path."
            )


def _matches(rule: re.Pattern[str], path: str) -> bool:
    return bool(rule.match(path) or rule.match(_whole_file(path)))


def _whole_file(path: str) -> str:
    return path.removesuffix(part_of_file(path))
