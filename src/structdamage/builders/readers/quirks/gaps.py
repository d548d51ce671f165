"""GAPs: labelled windows on whole images or, where only they were downloaded, the patches."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import Files, Inventory, name_of
from structdamage.builders.readers.quirks.arrays import (
    add_labelled_rows,
    array_rows,
    load_small_array,
)
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Boxes, Shape
from structdamage.builders.vocabulary import split_of
from structdamage.errors import BadInput

_CLASSES = ("intact road", "applied patch", "pothole", "inlaid patch", "open joint", "crack")
_BINARY_CLASSES = ("intact road", "distress")
_WINDOWS_NAME = re.compile(r"patch_references_(?P<subset>[\w-]+)\.np.", re.IGNORECASE)
_WINDOW_SIDE_PX = 64
# A list of windows starts with the image's number, y and x, and ends with the class.
_V1_COLUMNS = 6
_V2_COLUMNS = 4


def claims(inventory: Inventory) -> Files:
    return inventory.find(".npz", ".npy")


def read(inventory: Inventory, files: Files) -> None:
    has_whole_images = bool(inventory.samples)
    for path in files:
        match = _WINDOWS_NAME.fullmatch(name_of(path))
        if match:
            try:
                _add_windows(inventory, path, match["subset"])
            except BadInput as problem:
                inventory.skipped[path] = problem
        elif path.lower().endswith("_x.npy") and not has_whole_images:
            _add_patches(inventory, path)


READER = Reader(name="gaps", claims=claims, read=read, is_detected=False, is_quirk=True)


def _add_windows(inventory: Inventory, path: str, subset: str) -> None:
    windows = load_small_array(inventory.take(path)).astype(np.int32)
    has_columns = windows.ndim == 2 and windows.shape[1] in (_V1_COLUMNS, _V2_COLUMNS)
    if not has_columns or not np.isin(windows[:, -1], range(len(_CLASSES))).all():
        raise BadInput("bad-array", "it is not a list of GAPs windows; download it again")
    # Version 2 gives centres, and numbers its images across subsets.
    is_v1 = windows.shape[1] == _V1_COLUMNS
    shapes = _shapes_by_image(windows, is_centred=not is_v1)
    for number in np.unique(windows[:, 0]).tolist():
        name = f"{subset}_{number:04d}.jpg" if is_v1 else f"{number:05d}.jpg"
        sample = inventory.attach(Boxes(path, shapes=shapes[number]), name, near=path)
        if sample:
            sample.split = split_of(subset)


def _shapes_by_image(windows: np.ndarray, *, is_centred: bool) -> defaultdict[int, list[Shape]]:
    """A box for each distinct window that is not intact road."""
    distressed = windows[windows[:, -1] > 0]
    distinct = np.unique(distressed[:, [0, 1, 2, -1]], axis=0)
    offset_px = _WINDOW_SIDE_PX // 2 if is_centred else 0
    shapes = defaultdict(list)
    for image_number, y, x, class_number in distinct.tolist():
        left = x - offset_px
        top = y - offset_px
        box_xyxy = (left, top, left + _WINDOW_SIDE_PX, top + _WINDOW_SIDE_PX)
        shapes[image_number].append(Shape(_CLASSES[class_number], box=box_xyxy))
    return shapes


def _add_patches(inventory: Inventory, path: str) -> None:
    labelled = add_labelled_rows(
        inventory,
        path,
        labels_path=path.lower().replace("_x.", "_y."),
        class_names=_CLASSES if "zeb" in path.lower() else _BINARY_CLASSES,
        pictures=_pictures,
    )
    for sample, _ in labelled:
        sample.repairs = ("array-rescaled",)


def _pictures(array: FileRef) -> Iterator[np.ndarray]:
    """The makers do not document their scaling, so a chunk is stretched over its own range."""
    lowest = math.inf
    highest = -math.inf
    for row in array_rows(array):
        lowest = min(lowest, float(row.min()))
        highest = max(highest, float(row.max()))
    scale = 255 / (highest - lowest or 1)
    for row in array_rows(array):
        if row.ndim != 3 or len(row) != 1:
            raise BadInput("bad-array", f"its rows are {row.shape}, not 1 x height x width")
        scaled = row if row.dtype == np.uint8 else (row - lowest) * scale
        yield np.rint(scaled[0]).astype(np.uint8)
