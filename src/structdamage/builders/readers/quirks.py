"""Steps that only one source needs."""

from collections import Counter, defaultdict

import cv2
import msgspec
import numpy as np

from structdamage.builders.inventory import Inventory
from structdamage.builders.readers.masks import MaskFile
from structdamage.builders.readers.voc import parse_xml, set_flags
from structdamage.builders.sample import Annotation, Boxes, Shape, Tags
from structdamage.builders.vocabulary import LabelMap
from structdamage.errors import BadInput
from structdamage.taxonomy import CLASSES, IDS

_VOTES_NEEDED, _AGREEMENT, _MASKS_READ = 3, 0.9, 300


def read_codebrim_crops(inventory: Inventory) -> None:
    """One XML file holds the flags of all crops."""
    for path in inventory.find("metadata/background.xml", "metadata/defects.xml"):
        try:
            for defect in parse_xml(inventory.take(path)):
                flags = tuple(set_flags(defect) or ["defect"])
                inventory.attach(Tags(path, flags), defect.get("name", ""), path)
        except BadInput as problem:
            inventory.skipped[path] = problem


def read_sut_lengths(inventory: Inventory) -> None:
    for path in inventory.find("crack length.txt"):
        try:
            rows = [line.split() for line in inventory.take(path).text().splitlines()]
        except BadInput as problem:
            inventory.skipped[path] = problem
            continue
        for name, length in (row for row in rows if len(row) == 2 and row[1].isdecimal()):
            for sample in inventory.images_called(name, path):
                sample.attributes = {"crack_length_cm": int(length)}


class MaskWithBoxes(MaskFile, frozen=True):
    """Stands in for a missing table of boxes: each connected region gets one."""

    def load(self) -> Annotation:
        drawn = MaskFile.load(self)
        assert drawn.mask is not None
        drawn.shapes = []
        for number, label in drawn.mask_labels.items():
            if label != "background":
                regions = cv2.connectedComponentsWithStats(np.equal(drawn.mask, number).view("u1"))
                for x, y, width, height, _ in regions[2][1:].tolist():
                    drawn.shapes.append(Shape(label, (x, y, x + width, y + height)))
        drawn.repairs.append("boxes-from-mask")
        return drawn


def finish_pavementscapes(inventory: Inventory) -> None:
    _settle_mask_values(inventory)
    for sample in inventory.samples.values():
        if [type(note) for note in sample.notes] == [MaskFile]:
            sample.notes = [MaskWithBoxes(*msgspec.structs.astuple(sample.notes[0]))]


def _settle_mask_values(inventory: Inventory) -> None:
    """Name each mask value after the boxes that lie on it, where they agree."""
    labels, votes = LabelMap(inventory.source), defaultdict[str, Counter[str]](Counter)
    notes = ({type(note): note for note in sample.notes} for sample in inventory.samples.values())
    both = [(own[Boxes], own[MaskFile]) for own in notes if {Boxes, MaskFile} <= own.keys()]
    for boxes, mask_file in both[:: len(both) // _MASKS_READ + 1]:
        try:
            drawn = mask_file.load()
        except BadInput:
            continue  # reported when its image is scanned
        for shape in boxes.load().shapes or ():
            assert shape.box and drawn.mask is not None
            left, top, right, bottom = (max(0, round(side)) for side in shape.box)
            inside = {drawn.mask_labels[n] for n in np.unique(drawn.mask[top:bottom, left:right])}
            if len(values := inside - {"background"}) == 1 and (name := labels.get(shape.label)):
                votes[values.pop()][name] += 1
    open_values = []
    for value, coarse in inventory.source.labels.items():
        if value.isdigit() and coarse in ("crack", "damage"):
            name, count = (votes[value].most_common(1) or [("", 0)])[0]
            is_agreed = count >= max(_VOTES_NEEDED, _AGREEMENT * votes[value].total())
            if (
                is_agreed
                and name in IDS
                and (coarse == "crack") == (CLASSES[IDS[name]].parent == "crack")
            ):
                inventory.add_labels({value: name})
            else:
                open_values.append(value)
    if open_values:
        inventory.advice.append(
            f"the boxes do not settle mask values {', '.join(open_values)}, so they have a coarse"
            f' class. Look at a mask, then state it in source.toml: [labels] {open_values[0]} = "..."'
        )
