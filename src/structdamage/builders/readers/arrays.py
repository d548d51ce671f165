"""Images stored as rows of NumPy arrays, read one row at a time: PEER Φ-Net and GAPs."""

import io
import math
import re
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from tokenize import TokenError

import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Members
from structdamage.builders.inventory import Inventory, folder_of, name_of
from structdamage.builders.sample import Boxes, Sample, Shape, Tags
from structdamage.builders.vocabulary import split_of
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS
from structdamage.imaging.encode import encode_png

_IMAGENET_MEAN_BGR = np.array([103.939, 116.779, 123.68], np.float32)
# Codes are in alphabetical order, not in order of severity.
_PEER_TASKS = {
    "1": ("scene_level", ("object level", "pixel level", "structural level")),
    "2": ("damage_state", ("damaged", "undamaged")),
    "3": ("spalling_condition", ("non-spalling", "spalling")),
    "4": ("material", ("other material", "steel")),
    "5": ("collapse_mode", ("global collapse", "non-collapse", "partial collapse")),
    "6": ("component", ("beam", "column", "other component", "wall")),
    "7": ("damage_level", ("heavy damage", "minor damage", "moderate damage", "undamaged")),
    "8": ("damage_type", ("combined damage", "flexural damage", "undamaged", "shear damage")),
}
_GAPS_CLASSES = ("intact road", "applied patch", "pothole", "inlaid patch", "open joint", "crack")
_GAPS_WINDOW = 64
# NumPy parses its header as Python, and lets these through.
_MALFORMED = (
    ValueError,
    TypeError,
    KeyError,
    EOFError,
    SyntaxError,
    TokenError,
    OverflowError,
    MemoryError,
    zipfile.BadZipFile,
)


def read_peer(inventory: Inventory) -> None:
    for path in inventory.find(".npy"):
        if found := re.fullmatch(r"task([1-8])_X_\w+\.npy", name_of(path)):
            task, names = _PEER_TASKS[found[1]]
            for sample, label in _labelled_rows(
                inventory, path, "_X_", "_y_", names, _peer_pictures
            ):
                sample.notes.append(Tags(path, (label,), names))
                sample.attributes = {task: label}


def _peer_pictures(array: FileRef) -> Iterator[np.ndarray]:
    for row in _rows(array):
        if row.shape[2:] != (3,):
            raise BadInput("bad-array", f"its rows are {row.shape}, not height x width x 3")
        yield np.rint(row + _IMAGENET_MEAN_BGR).clip(0, 255).astype(np.uint8)[..., ::-1]


def read_gaps(inventory: Inventory) -> None:
    """Labelled windows on whole images or, where only they were downloaded, the patches."""
    has_images = bool(inventory.samples)
    for path in inventory.find(".npz", ".npy"):
        if found := re.fullmatch(r"patch_references_([\w-]+)\.np.", name_of(path)):
            try:
                _add_windows(inventory, path, found[1])
            except BadInput as problem:
                inventory.skipped[path] = problem
        elif path.endswith("_x.npy") and not has_images:
            names = _GAPS_CLASSES if "ZEB" in path else ("intact road", "distress")
            for sample, label in _labelled_rows(
                inventory, path, "_x.", "_y.", names, _gaps_pictures
            ):
                sample.notes.append(Tags(path, (label,), names))
                sample.repairs = ("array-rescaled",)


def _gaps_pictures(array: FileRef) -> Iterator[np.ndarray]:
    """The makers do not document their scaling, so a chunk is stretched over its own range."""
    low, high = math.inf, -math.inf
    for row in _rows(array):
        low, high = min(low, float(row.min())), max(high, float(row.max()))
    for row in _rows(array):
        if row.ndim != 3 or len(row) != 1:
            raise BadInput("bad-array", f"its rows are {row.shape}, not 1 x height x width")
        scaled = row if row.dtype == np.uint8 else (row - low) * (255 / (high - low or 1))
        yield np.rint(scaled[0]).astype(np.uint8)


def _add_windows(inventory: Inventory, path: str, subset: str) -> None:
    table = _small_array(inventory.take(path)).astype(np.int32)
    if table.ndim != 2 or table.shape[1] not in (4, 6) or not np.isin(table[:, -1], range(6)).all():
        raise BadInput("bad-array", "it is not a list of GAPs windows; download it again")
    is_v1 = table.shape[1] == 6  # version 2 gives centres, and numbers its images across subsets
    boxes = defaultdict(list)
    for image, top, left, label in np.unique(
        table[table[:, -1] > 0][:, [0, 1, 2, -1]], axis=0
    ).tolist():
        top, left = (top, left) if is_v1 else (top - _GAPS_WINDOW // 2, left - _GAPS_WINDOW // 2)
        box = left, top, left + _GAPS_WINDOW, top + _GAPS_WINDOW
        boxes[image].append(Shape(_GAPS_CLASSES[label], box))
    for image in np.unique(table[:, 0]).tolist():
        name = f"{subset}_{image:04d}.jpg" if is_v1 else f"{image:05d}.jpg"
        if sample := inventory.attach(Boxes(path, boxes[image]), name, path):
            sample.split = split_of(subset)


def _labelled_rows(
    inventory: Inventory,
    path: str,
    images_mark: str,
    labels_mark: str,
    names: tuple[str, ...],
    pictures: Callable[[FileRef], Iterator[np.ndarray]],
) -> Iterator[tuple[Sample, str]]:
    """Make a sample of each row; yield those whose label is known."""
    array = inventory.take(path)

    def encoded() -> Members:
        yield from ((str(row), [encode_png(pixels)]) for row, pixels in enumerate(pictures(array)))
        yield "sha256", [array.sha256().encode()]

    try:
        rows = inventory.spool.unpack(array, encoded)
    except BadInput as problem:
        inventory.skipped[path] = problem
        return
    sha256, split = (
        rows.pop("sha256").text(),
        split_of(folder_of(path)) or inventory.split_of_file(path),
    )
    samples = [
        Sample(f"{path}#row={n}", ref, split, source_sha256=sha256) for n, ref in rows.items()
    ]
    inventory.samples |= {sample.path: sample for sample in samples}
    labels_path = path.replace(images_mark, labels_mark)
    try:
        if labels_path not in inventory.unread:
            raise BadInput(
                "missing-annotation", "the labels of an array are missing; download them"
            )
        codes = _small_array(inventory.take(labels_path)).reshape(len(samples) or 1, -1)
        codes = codes.argmax(axis=1) if codes.shape[1] == len(names) else codes.squeeze(1)
        if not np.isin(codes, range(len(names))).all():
            raise ValueError("a class number is out of range")
    except ValueError as error:
        inventory.skipped[labels_path] = BadInput(
            "bad-array", f"it does not fit its images: {error}"
        )
    except BadInput as problem:
        inventory.skipped[labels_path] = problem
    else:
        yield from zip(samples, (names[int(code)] for code in codes))


def _rows(array: FileRef) -> Iterator[np.ndarray]:
    stream = array.stream()
    try:
        is_old = np.lib.format.read_magic(stream) == (1, 0)
        read_header = (
            np.lib.format.read_array_header_1_0 if is_old else np.lib.format.read_array_header_2_0
        )
        (count, *shape), is_fortran, dtype = read_header(stream)
        if is_fortran or dtype.kind not in "fiu" or not 0 < math.prod(shape) <= MAX_PIXELS:
            raise ValueError("not numbers in row order")
        for _ in range(count):
            yield np.frombuffer(stream.read(math.prod(shape) * dtype.itemsize), dtype).reshape(
                shape
            )
    except _MALFORMED as error:
        raise BadInput("bad-array", f"cut short or no array of images ({error})") from error


def _small_array(file: FileRef) -> np.ndarray:
    try:
        loaded = np.load(io.BytesIO(file.read()), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else loaded["data"]
    except _MALFORMED as error:
        raise BadInput("bad-array", f"it cannot be read ({error}); download it again") from error
