"""Make one row of the copies of a picture: choose the survivor and carry annotations over."""

from typing import Any

import msgspec
import numpy as np

from structdamage.dataset.source import Source
from structdamage.harmonize.annotations import geometry
from structdamage.harmonize.annotations.labels import fit_mask
from structdamage.harmonize.records import Box, Labels, Record
from structdamage.imaging.encode import decode_png, encode_png
from structdamage.imaging.turns import TRANSPOSE, compose, inverse
from structdamage.licenses.terms import Terms, combine
from structdamage.taxonomy import CLASSES, NAMES, SURFACES, without_direction

_ORIGINS = ("publisher", "repackaged", "user")


class Row(msgspec.Struct, gc=False):
    """A row of the dataset."""

    index: int  # of its record
    record: Record
    labels: Labels | None
    surface: int | None
    sources: tuple[str, ...]  # whose terms it carries
    attributes: dict[str, Any] | None
    members: list[int]  # the records that it stands for, itself first
    repairs: list[str]
    conflicts: dict[int, list[str]] | None = None  # by member
    group: str = ""
    split: str = ""
    balanced: bool = False


class Merger:
    def __init__(self, records: list[Record], turns: list[int], sources: dict[str, Source]) -> None:
        self._records, self._turns, self._sources = records, turns, sources
        self._terms = {name: source.terms for name, source in sources.items()}

    def merge(self, members: list[int]) -> Row:
        if len(members) > 1:
            members = self._ranked(members)
        own = self._records[members[0]]
        row = Row(
            members[0],
            own,
            own.labels,
            own.surface,
            (own.source,),
            own.attributes,
            members,
            own.repairs,
        )
        disputed = False
        for index in members[1:]:
            other = self._records[index]
            if (
                other.labels != row.labels
                or own.labels != row.labels
                or other.surface != row.surface
                or other.attributes
                or self._turns[index] != self._turns[row.index]
            ):
                disputed |= self._absorb(row, index)
        if disputed and row.labels:
            row.labels = msgspec.structs.replace(row.labels, damaged=None)
        return row

    def _ranked(self, members: list[int]) -> list[int]:
        """The original publisher, then the best annotated, the strictest terms and the sharpest."""
        names = {self._records[index].source for index in members}
        outdone = {
            name
            for name in names
            for other in names
            if self._same_publisher(name, other)
            and self._terms[other].freedom > self._terms[name].freedom
        }

        def rank(index: int) -> tuple[Any, ...]:
            record = self._records[index]
            labels = record.labels or Labels()
            return (
                _ORIGINS.index(self._sources[record.source].origin),
                record.source in outdone,
                record.labels is None,
                labels.mask is None,
                labels.boxes is None,
                labels.damaged is None,
                self._terms[record.source].freedom,
                -record.width * record.height,
                not record.is_colour,
                -len(labels.boxes or ()),
                record.source,
                record.path,
            )

        return sorted(members, key=rank)

    def _same_publisher(self, first: str, second: str) -> bool:
        publisher = self._sources[first].publisher
        return bool(publisher) and publisher == self._sources[second].publisher

    def _absorb(self, row: Row, index: int) -> bool:
        """Take from a copy what the row lacks. Returns whether they disagree about damage."""
        other = self._records[index]
        turn = compose(self._turns[index], inverse(self._turns[row.index]))
        theirs = other.labels and _in_frame(other.labels, other, turn, row.record)
        ours = row.labels or Labels()
        if conflicts := _conflicts(ours, theirs or Labels(), row.surface, other.surface):
            row.conflicts = (row.conflicts or {}) | {index: conflicts}
        disputed = {ours.damaged, theirs and theirs.damaged} == {True, False}
        is_own = other.source == row.record.source
        overrides = is_own and self._sources[other.source].class_overrides_mask
        if disputed and overrides and theirs and theirs.has_class and not ours.has_class:
            row.labels = msgspec.structs.replace(
                _joined(ours, theirs), damaged=theirs.damaged, types=theirs.types
            )
            row.repairs = sorted({*row.repairs, "class-overrides-mask"})
            return False
        terms = self.terms(row.sources)
        tightens = combine([terms, self._terms[other.source]]).freedom < terms.freedom
        if tightens and self._same_publisher(row.record.source, other.source):
            return disputed
        before = row.labels, row.surface, row.attributes
        if theirs and not disputed and (row.labels is None or _adds_to(ours, theirs, is_own)):
            row.labels = _joined(ours, theirs)
        if is_own:  # a source of mixed surfaces is not relabelled by a stranger's copy
            row.surface = other.surface if row.surface is None else row.surface
            row.attributes = (other.attributes or {}) | (row.attributes or {}) or None
        if (row.labels, row.surface, row.attributes) != before:
            row.sources = tuple(dict.fromkeys([*row.sources, other.source]))
            row.repairs = sorted({*row.repairs, "annotation-carried-over"})
        return disputed

    def terms(self, sources: tuple[str, ...]) -> Terms:
        return combine(self._terms[name] for name in sources)


def _adds_to(ours: Labels, theirs: Labels, is_own: bool) -> bool:
    return (
        (ours.boxes is None and theirs.boxes is not None)
        or (ours.mask is None and theirs.mask is not None)
        or (ours.damaged is None and theirs.damaged is not None and not ours.types)
        or (is_own and theirs.boxes is None and theirs.mask is None)
    )


def _joined(ours: Labels, theirs: Labels) -> Labels:
    boxed = ours if ours.boxes is not None else theirs
    masked = ours if ours.mask is not None else theirs
    return Labels(
        theirs.damaged
        if ours.damaged is None and not (ours.types and not theirs.damaged)
        else ours.damaged,
        ours.has_class or theirs.has_class,
        tuple(sorted({*ours.types, *theirs.types})),
        tuple(sorted({*(ours.annotated_for or ()), *(theirs.annotated_for or ())})),
        tuple(dict.fromkeys([*ours.source_labels, *theirs.source_labels])),
        boxes=boxed.boxes,
        mask=masked.mask,
        mask_classes=masked.mask_classes,
        mask_style=masked.mask_style,
    )


def _conflicts(ours: Labels, theirs: Labels, surface: int | None, other: int | None) -> list[str]:
    def boxes(labels: Labels) -> list[tuple[float, ...]] | None:
        return (
            None
            if labels.boxes is None
            else sorted((b.category, *map(round, b.bbox)) for b in labels.boxes)
        )

    both_classed = (
        ours.has_class and theirs.has_class and ours.annotated_for == theirs.annotated_for
    )
    compared = {
        "damaged": (ours.damaged, theirs.damaged),
        "damage_types": (ours.types, theirs.types) if both_classed else (None, None),
        "label": (surface, other),
        "objects": (boxes(ours), boxes(theirs)),
        "mask": (ours.mask, theirs.mask),
    }
    said = {
        "damaged": theirs.damaged,
        "damage_types": [NAMES[class_id] for class_id in theirs.types],
        "label": other is not None and SURFACES[other],
        "objects": [[NAMES[box.category], *box.bbox] for box in theirs.boxes or ()],
        "mask": "differs",
    }
    return [
        f"{column}: {msgspec.json.encode(said[column]).decode()}"
        for column, (a, b) in compared.items()
        if a is not None and b is not None and a != b
    ]


def _in_frame(labels: Labels, origin: Record, turn: int, target: Record) -> Labels:
    """A copy's annotations, drawn on the survivor."""
    size, new_size = (origin.width, origin.height), (target.width, target.height)
    if not turn and size == new_size:
        return labels
    # After a quarter turn nobody knows whether "longitudinal" meant the road or the picture.
    table = np.arange(256, dtype=np.uint8)
    if turn & TRANSPOSE:
        table[: len(CLASSES)] = [without_direction(class_id) for class_id in range(len(CLASSES))]

    def classes(ids: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted({int(table[class_id]) for class_id in ids}))

    def moved(box: Box) -> Box:
        x, y, width, height = box.bbox
        corners = geometry.move_flat([x, y, x + width, y + height], size, turn, new_size)
        return Box(
            geometry.as_bbox(geometry.bounds(corners)),
            box.area * new_size[0] * new_size[1] / (size[0] * size[1]),
            int(table[box.category]),
            box.source_label,
            [geometry.move_flat(ring, size, turn, new_size) for ring in box.polygons],
        )

    return msgspec.structs.replace(
        labels,
        types=classes(labels.types),
        annotated_for=classes(labels.annotated_for or ()),
        boxes=labels.boxes and [moved(box) for box in labels.boxes],
        mask=labels.mask and encode_png(table[fit_mask(decode_png(labels.mask), turn, new_size)]),
        mask_classes=classes(labels.mask_classes),
    )
