"""Images stored as rows of NumPy arrays, read one row at a time."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator
from tokenize import TokenError

import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Members
from structdamage.builders.inventory import Inventory, folder_of
from structdamage.builders.sample import Sample, Tags
from structdamage.builders.vocabulary import split_of
from structdamage.errors import BadInput
from structdamage.imaging.decode import MAX_PIXELS
from structdamage.imaging.encode import encode_png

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

Pictures = Callable[[FileRef], Iterator[np.ndarray]]  # the 8-bit picture in each row of an array


def add_labelled_rows(
    inventory: Inventory,
    path: str,
    *,
    labels_path: str,
    class_names: tuple[str, ...],
    pictures: Pictures,
) -> Iterator[tuple[Sample, str]]:
    """Make a sample of each row. Tag those whose label is known, and yield them with it.

    `labels_path` is in lower case, and finds its file in any.
    """
    by_lower_case = {name.lower(): name for name in inventory.unread}
    labels_path = by_lower_case.get(labels_path, labels_path)
    try:
        samples = _add_rows(inventory, path, pictures)
    except BadInput as problem:
        inventory.skipped[path] = problem
        return
    try:
        labels = _take_labels(inventory, labels_path, class_names, row_count=len(samples))
    except BadInput as problem:
        inventory.skipped[labels_path] = problem
        return
    for sample, label in zip(samples, labels):
        sample.notes.append(Tags(path, tags=(label,), looked_for=class_names))
        yield sample, label


def _add_rows(inventory: Inventory, path: str, pictures: Pictures) -> list[Sample]:
    array = inventory.take(path)

    def members() -> Members:
        for number, pixels in enumerate(pictures(array)):
            yield str(number), [encode_png(pixels)]
        yield "sha256", [array.sha256().encode()]

    images = inventory.spool.unpack(array, members)
    sha256 = images.pop("sha256").text()
    split = split_of(folder_of(path)) or inventory.split_of_file(path)
    samples = [
        Sample(path=f"{path}#row={number}", image=image, split=split, source_sha256=sha256)
        for number, image in images.items()
    ]
    inventory.samples |= {sample.path: sample for sample in samples}
    return samples


def _take_labels(
    inventory: Inventory, path: str, class_names: tuple[str, ...], *, row_count: int
) -> list[str]:
    """From an array of class numbers, or of one-hot rows."""
    if path not in inventory.unread:
        raise BadInput("missing-annotation", "the labels of an array are missing; download them")
    try:
        table = load_small_array(inventory.take(path)).reshape(row_count or 1, -1)
        is_one_hot = table.shape[1] == len(class_names)
        numbers = table.argmax(axis=1) if is_one_hot else table.squeeze(axis=1)
        if not np.isin(numbers, range(len(class_names))).all():
            raise ValueError("a class number is out of range")
    except ValueError as error:
        raise BadInput("bad-array", f"it does not fit its images: {error}") from error
    return [class_names[int(number)] for number in numbers]


def array_rows(array: FileRef) -> Iterator[np.ndarray]:
    """The rows of a .npy file, which may be larger than memory."""
    stream = array.stream()
    try:
        if np.lib.format.read_magic(stream) == (1, 0):
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
        else:
            shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(stream)
        row_count, *row_shape = shape
        values_per_row = math.prod(row_shape)
        is_numeric = dtype.kind in "fiu"
        if is_fortran or not is_numeric or not 0 < values_per_row <= MAX_PIXELS:
            raise ValueError("not numbers in row order")
        for _ in range(row_count):
            data = stream.read(values_per_row * dtype.itemsize)
            yield np.frombuffer(data, dtype).reshape(row_shape)
    except _MALFORMED as error:
        raise BadInput("bad-array", f"cut short or no array of images ({error})") from error


def load_small_array(file: FileRef) -> np.ndarray:
    """A .npy file, or the array `data` of a .npz file."""
    try:
        loaded = np.load(io.BytesIO(file.read()), allow_pickle=False)
        return loaded if isinstance(loaded, np.ndarray) else loaded["data"]
    except _MALFORMED as error:
        raise BadInput("bad-array", f"it cannot be read ({error}); download it again") from error
