"""Pavementscapes, once its masks and tables are read: each fills in what the other lacks."""

from collections import Counter, defaultdict
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.mask_pixels import BACKGROUND, MaskFile
from structdamage.builders.readers.parsed import Parsed
from structdamage.builders.readers.reader import Reader, claims_nothing
from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.builders.vocabulary import LabelMap
from structdamage.errors import BadInput
from structdamage.taxonomy import CLASSES, IDS, is_a

_MASKS_SAMPLED = 300
_VOTES_NEEDED = 3
_AGREEMENT_NEEDED = 0.9


class MaskWithBoxes(MaskFile, frozen=True):
    """Stands in for a missing table of boxes: each connected region gets one."""

    def load(self) -> Annotation:
        annotation = MaskFile.load(self)
        assert annotation.mask is not None
        annotation.shapes = []
        for value, label in annotation.mask_labels.items():
            if label != BACKGROUND:
                annotation.shapes += _region_boxes(np.equal(annotation.mask, value), label)
        annotation.repairs.append("boxes-from-mask")
        return annotation


class _BoxesAndMask(NamedTuple):
    boxes: Note
    mask: Note


def read(inventory: Inventory, files: Files) -> None:
    _settle_mask_values(inventory)
    for sample in inventory.samples.values():
        if [type(note) for note in sample.notes] == [MaskFile]:
            fields = msgspec.structs.asdict(sample.notes[0])
            sample.notes = [MaskWithBoxes(**fields)]


READER = Reader(
    name="pavementscapes", claims=claims_nothing, read=read, is_detected=False, is_quirk=True
)


def _region_boxes(is_marked: np.ndarray, label: str) -> list[Shape]:
    _, _, statistics, _ = cv2.connectedComponentsWithStats(is_marked.view(np.uint8))
    regions = statistics[1:].tolist()  # the first is the background
    return [Shape(label, box=(x, y, x + width, y + height)) for x, y, width, height, _ in regions]


def _settle_mask_values(inventory: Inventory) -> None:
    """Name each mask value after the boxes that lie on it, where they agree."""
    votes = _votes_by_mask_value(inventory)
    open_values = []
    for value, coarse_class in inventory.source.labels.items():
        if not value.isdigit() or coarse_class not in ("crack", "other"):
            continue
        fine_class = _agreed_class(votes[value])
        if fine_class and _is_kind_of(fine_class, coarse_class):
            inventory.add_labels({value: fine_class})
        else:
            open_values.append(value)
    _settle_by_elimination(inventory, open_values)
    if open_values:
        inventory.advice.append(
            f"the boxes do not settle mask values {', '.join(open_values)}, so they have a coarse"
            f' class. Look at a mask, then state it in source.toml: [labels] {open_values[0]} = "..."'
        )


def _settle_by_elimination(inventory: Inventory, open_values: list[str]) -> None:
    """Of the three areas only the repair is no damage. Once that is known, the others are."""
    labels = inventory.source.labels
    named = [IDS[name] for value, name in labels.items() if value.isdigit() and name in IDS]
    if any(is_a(class_id, IDS["patch"]) for class_id in named):
        inventory.add_labels({value: "damage" for value in open_values if labels[value] == "other"})


def _votes_by_mask_value(inventory: Inventory) -> defaultdict[str, Counter[str]]:
    """A box that holds exactly one mask value votes for its own class."""
    labels = LabelMap(inventory.source)
    votes: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for pair in _sampled_pairs(inventory):
        try:
            drawn = pair.mask.load()
        except BadInput:
            continue  # reported when its image is scanned
        for shape in pair.boxes.load().shapes or ():
            values = _mask_values_under(shape, drawn)
            box_class = labels.get(shape.label)
            if len(values) == 1 and box_class:
                votes[values.pop()][box_class] += 1
    return votes


def _sampled_pairs(inventory: Inventory) -> list[_BoxesAndMask]:
    pairs = []
    for sample in inventory.samples.values():
        notes = {type(note): note for note in sample.notes}
        if Parsed in notes and MaskFile in notes:
            pairs.append(_BoxesAndMask(boxes=notes[Parsed], mask=notes[MaskFile]))
    step = len(pairs) // _MASKS_SAMPLED + 1
    return pairs[::step]


def _mask_values_under(shape: Shape, drawn: Annotation) -> set[str]:
    assert shape.box
    assert drawn.mask is not None
    left, top, right, bottom = (max(0, round(side)) for side in shape.box)
    numbers = np.unique(drawn.mask[top:bottom, left:right])
    return {drawn.mask_labels[number] for number in numbers} - {BACKGROUND}


def _agreed_class(votes: Counter[str]) -> str | None:
    if not votes:
        return None
    name, count = votes.most_common(1)[0]
    if count >= _VOTES_NEEDED and count >= _AGREEMENT_NEEDED * votes.total():
        return name
    return None


def _is_kind_of(fine_class: str, coarse_class: str) -> bool:
    """A "crack" must become a kind of crack, and an "other" anything else."""
    if fine_class not in IDS:
        return False
    is_crack = CLASSES[IDS[fine_class]].parent == "crack"
    return is_crack == (coarse_class == "crack")
