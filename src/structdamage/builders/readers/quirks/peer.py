"""PEER Φ-Net: for each of eight tasks, arrays of pictures and arrays of their labels."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory, name_of
from structdamage.builders.readers.quirks.arrays import add_labelled_rows, array_rows
from structdamage.builders.readers.reader import Reader
from structdamage.errors import BadInput


class _Task(NamedTuple):
    attribute: str
    class_names: tuple[str, ...]


# Codes are in alphabetical order, not in order of severity.
_TASKS = {
    "1": _Task("scene_level", ("object level", "pixel level", "structural level")),
    "2": _Task("damage_state", ("damaged", "undamaged")),
    "3": _Task("spalling_condition", ("non-spalling", "spalling")),
    "4": _Task("material", ("other material", "steel")),
    "5": _Task("collapse_mode", ("global collapse", "non-collapse", "partial collapse")),
    "6": _Task("component", ("beam", "column", "other component", "wall")),
    "7": _Task("damage_level", ("heavy damage", "minor damage", "moderate damage", "undamaged")),
    "8": _Task("damage_type", ("combined damage", "flexural damage", "undamaged", "shear damage")),
}
_PICTURES_NAME = re.compile(r"task(?P<task>[1-8])_X_\w+\.npy", re.IGNORECASE)
_IMAGENET_MEAN_BGR = np.array([103.939, 116.779, 123.68], np.float32)


def claims(inventory: Inventory) -> Files:
    return inventory.find(".npy")


def read(inventory: Inventory, files: Files) -> None:
    for path in files:
        match = _PICTURES_NAME.fullmatch(name_of(path))
        if not match:
            continue  # labels are taken with their pictures
        task = _TASKS[match["task"]]
        labelled = add_labelled_rows(
            inventory,
            path,
            labels_path=path.lower().replace("_x_", "_y_"),
            class_names=task.class_names,
            pictures=_pictures,
        )
        for sample, label in labelled:
            sample.attributes = {task.attribute: label}


READER = Reader(name="peer", claims=claims, read=read, is_detected=False, is_quirk=True)


def _pictures(array: FileRef) -> Iterator[np.ndarray]:
    """The rows are BGR, less ImageNet's mean."""
    for row in array_rows(array):
        if row.shape[2:] != (3,):
            raise BadInput("bad-array", f"its rows are {row.shape}, not height x width x 3")
        bgr = np.rint(row + _IMAGENET_MEAN_BGR).clip(0, 255).astype(np.uint8)
        yield bgr[..., ::-1]
