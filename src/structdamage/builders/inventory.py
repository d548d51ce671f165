"""A source's files while readers work through them: images become samples, the rest notes."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import PurePosixPath

import msgspec

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import clean_path, is_image
from structdamage.builders.sample import Broken, Note, Sample
from structdamage.builders.vocabulary import split_named, split_of, without_roles, words
from structdamage.dataset.source import Source, Split
from structdamage.errors import BadInput

MASK_AFFIX = re.compile(r"^(?:mask|gt|label)[_-]|[_. -](?:mask|gt|lab|label|seg)$", re.IGNORECASE)
_IMAGE_AFFIX = re.compile(r"^(?:image|img)[_-]|[_-](?:image|img)$", re.IGNORECASE)


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    name = name_of(path)
    return name.rpartition(".")[0] or name


class Inventory:
    def __init__(self, source: Source, files: dict[str, FileRef], spool: Spool) -> None:
        self.source, self.spool = source, spool
        self.samples = {
            path: Sample(path, ref, split_of(folder_of(path)))
            for path, ref in files.items()
            if is_image(path)
        }
        self.unread = {path: ref for path, ref in files.items() if path not in self.samples}
        self.skipped: dict[str, BadInput] = {}
        self.advice: list[str] = []

    def find(self, *suffixes: str) -> dict[str, FileRef]:
        """Files that no reader has taken yet."""
        return {p: ref for p, ref in self.unread.items() if p.lower().endswith(suffixes)}

    def take(self, path: str) -> FileRef:
        """Claim a file as an annotation, even if it is an image."""
        if path in self.unread:
            return self.unread.pop(path)
        vars(self).pop("_by_name", None)
        return self.samples.pop(path).image

    def add_labels(self, labels: dict[str, str]) -> None:
        self.source = msgspec.structs.replace(self.source, labels=self.source.labels | labels)

    def saw_labels(self, labels: Iterable[str]) -> None:
        """Record a format's own list of classes, which tells what was looked for."""
        classes = tuple(dict.fromkeys([*self.source.classes, *labels]))
        self.source = msgspec.structs.replace(self.source, classes=classes)

    def pair(
        self,
        files: dict[str, FileRef],
        note: Callable[[str, FileRef], Note],
        stated_name: Callable[[FileRef], str] | None = None,
    ) -> None:
        """Give each annotation file to the image that it is named after, or else that it names."""
        for path in files:
            self.take(path)
        strays = []
        for path, ref in files.items():
            stem = stem_of(path)
            if stated_name and not self.images_called(stem, path):
                strays.append((path, stated_name(ref)))
            else:
                self.attach(note(path, ref), stem, path, MASK_AFFIX.sub("", stem))
        for path, name in strays:
            # A stated name is often stale, so it never takes an image that has its own file.
            is_free = not any(sample.notes for sample in self.images_called(name, path))
            self.attach(note(path, files[path]), stem_of(path), path, *[name] * is_free)

    def attach(self, note: Note, name: str, near: str, *other_names: str) -> Sample | None:
        """Give a note to the image that the file `near` calls `name`."""
        found = next(filter(None, (self.images_called(n, near) for n in (name, *other_names))), [])
        if len(found) == 1:
            found[0].notes.append(note)
            found[0].split = found[0].split or self.split_of_file(near)
            return found[0]
        if found:
            detail = f"it could mean {found[0].path} or {found[1].path}; rename one of them"
            for sample in found:
                sample.notes.append(Broken(note.name, "ambiguous-annotation", detail))
        else:
            key = near if name == stem_of(near) else f"{near}#{name}"
            self.skipped[key] = BadInput("orphan-annotation", "its image is missing")
        return None

    def images_called(self, name: str, near: str) -> list[Sample]:
        """Paired by name, never by position. Of several, the one whose folders agree best."""
        name = clean_path(name.strip())
        split = self.split_of_file(near)
        candidates = [
            sample
            for sample in self._by_name.get(name_of(name).casefold(), ())
            if not split or split_of(folder_of(sample.path)) in (split, None)
        ]
        if len(candidates) < 2:
            return candidates
        named = without_roles(folder_of(name))
        wanted = {*without_roles(folder_of(near)), *named, *([split] if split else [])}

        def distance(sample: Sample) -> tuple[int, bool, bool]:
            own = set(without_roles(folder_of(sample.path)))
            is_exact = name_of(name) in (name_of(sample.path), stem_of(sample.path))
            return len(own ^ wanted), not is_exact, not sample.path.endswith(name)

        nearest = min(map(distance, candidates))
        return [sample for sample in candidates if distance(sample) == nearest]

    def split_of_file(self, path: str) -> Split | None:
        """The split of a list of many images, or of the folder that a file is in."""
        if is_image(path) or stem_of(path).casefold() in self._by_name:
            return split_of(folder_of(path))
        names = words(PurePosixPath(path).stem)
        named = (self.source.split_names.get(word) or split_named(word) for word in names)
        return next(filter(None, named), None) or split_of(folder_of(path))

    @cached_property
    def _by_name(self) -> dict[str, list[Sample]]:
        index = defaultdict(list)
        for path, sample in self.samples.items():
            stem = stem_of(path).casefold()
            for key in {stem, name_of(path).casefold(), _IMAGE_AFFIX.sub("", stem)}:
                index[key].append(sample)
        return index
