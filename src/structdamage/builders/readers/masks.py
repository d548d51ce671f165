"""Images with mask files: two-valued, class numbers, colours, or MATLAB segment maps."""

import io
import re
import zlib
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import MASK_AFFIX, Inventory, folder_of, stem_of
from structdamage.builders.sample import Annotation, Note
from structdamage.builders.vocabulary import IMAGE_FOLDERS, MASK_FOLDERS, plain, words
from structdamage.errors import BadInput
from structdamage.imaging.decode import open_image, to_8_bits
from structdamage.imaging.turns import turn_pixels

FOREGROUND = "foreground"  # the label of what a two-valued mask marks
MAX_CLASSES = 32  # more values than this are blended edges or compression noise
_VALUE_LABEL = re.compile(r"\d+|#[0-9a-fA-F]{6}")


class MaskFile(Note, frozen=True):
    file: FileRef
    kind: str
    is_guess: bool = False  # the kind was detected from other files, so this one may differ
    known: tuple[str, ...] = ()

    def load(self) -> Annotation:
        if self.name.lower().endswith(".mat"):
            mask, labels, repairs = _by_value(_matlab_segments(self.file), False, self.known)
        else:
            image, turn = open_image(self.file.read())
            if self.kind == "values":
                mask, labels, repairs = _by_value(*_values(image), self.known)
            elif self.is_guess and _has_classes(image):
                raise BadInput("mask-value", 'it has several classes; set mask_type = "values"')
            else:
                mask, repairs = _two_valued(image, self.kind == "inverted")
                labels = {0: "background", 1: FOREGROUND}
            mask = turn_pixels(mask, turn)
        size = mask.shape[1], mask.shape[0]
        return Annotation(mask=mask, mask_labels=labels, size_wh=size, repairs=repairs)


def _two_valued(image: Image.Image, inverted: bool) -> tuple[np.ndarray, list[str]]:
    if image.mode == "P" and not image.has_transparency_data and _is_black(image):
        level = np.asarray(image)
    elif image.mode in ("L", "1") or image.mode.startswith(("I", "F")):
        level = np.asarray(image.convert("L") if image.mode == "1" else image)
    else:
        red, green, blue, alpha = cv2.split(np.asarray(image.convert("RGBA")))
        is_cut_out = alpha.min() < 128 and not inverted
        level = alpha if is_cut_out else cv2.max(cv2.max(red, green), blue)
    top = level.max()
    # Where lossy noise is all there is, nothing is marked.
    threshold = 127 if image.format == "JPEG" and top < 64 else top / 2
    marked = level <= threshold if inverted else level > threshold
    is_blended = np.count_nonzero(level) != np.count_nonzero(level == top) and top > 0
    return marked.view(np.uint8), ["mask-thresholded"] * bool(is_blended)


def _is_black(image: Image.Image) -> bool:
    return not any(image.getpalette() or ())


def _values(image: Image.Image) -> tuple[np.ndarray, bool]:
    """Each pixel's number, and whether the numbers are packed colours."""
    if image.mode in ("L", "P", "1") or image.mode.startswith("I"):
        return np.asarray(image.convert("L") if image.mode == "1" else image), False
    if not image.has_transparency_data:
        packed = (image if image.mode == "RGB" else image.convert("RGB")).tobytes("raw", "RGBX")
        return np.frombuffer(packed, "<u4").reshape(image.height, image.width), True
    colours = np.asarray(image.convert("RGBA")).view("<u4")[..., 0]
    return np.where(colours >> 24, colours, 0), True


def _label(value: int, is_colour: bool, known: tuple[str, ...]) -> str:
    if not is_colour:
        return str(value)
    red, green, blue, _ = value.to_bytes(4, "little")
    colour = f"#{red:02x}{green:02x}{blue:02x}"
    return str(red) if red == green == blue and colour not in known else colour


def _by_value(
    values: np.ndarray, is_colour: bool, known: tuple[str, ...]
) -> tuple[np.ndarray, dict[int, str], list[str]]:
    # Masks are long runs, so only the start of each run is looked up.
    flat = values.ravel()
    starts = np.flatnonzero(np.r_[True, flat[1:] != flat[:-1]])
    lengths = np.diff(starts, append=flat.size)
    distinct, index = np.unique(flat[starts], return_inverse=True)
    names = [_label(int(value), is_colour, known) for value in distinct]
    names = ["background" if name == "0" and name not in known else name for name in names]
    repairs = []
    if len(names) > MAX_CLASSES:
        names = [name if name in (*known, "background") else "ignore" for name in names]
        if lengths[np.array(names)[index] == "ignore"].sum() > flat.size / 20:
            raise BadInput("mask-value", f"it has {len(names)} values; save class masks as PNG")
        repairs = ["mask-blends-ignored"]
    labels, numbers = np.unique(names, return_inverse=True)
    mask = np.repeat(numbers.astype(np.uint8)[index], lengths).reshape(values.shape)
    return mask, dict(enumerate(labels.tolist())), repairs


def _matlab_segments(file: FileRef) -> np.ndarray:
    from scipy.io import loadmat
    from scipy.io.matlab import MatReadError

    try:
        content = loadmat(io.BytesIO(file.read()), simplify_cells=True)
        return np.atleast_2d(np.ascontiguousarray(content["groundTruth"]["Segmentation"], np.uint8))
    except (MatReadError, LookupError, ValueError, TypeError, OSError, zlib.error) as error:
        raise BadInput(
            "bad-annotation", "no groundTruth.Segmentation in it; copy it again"
        ) from error


def _has_classes(image: Image.Image) -> bool:
    if image.mode.startswith(("I", "F")):
        return len(np.unique(np.asarray(image))) > 2
    colours = image.getcolors(MAX_CLASSES // 2) if image.format != "JPEG" else None
    return colours is not None and len(colours) > 2


def _in_mask_folder(path: str) -> bool:
    for name in reversed(folder_of(path).split("/")):
        if plain(name) in MASK_FOLDERS or MASK_FOLDERS.intersection(words(name)[-1:]):
            return True
        if IMAGE_FOLDERS.intersection(words(name)):
            break
    return False


def mask_files(inventory: Inventory) -> dict[str, FileRef]:
    """Images that their folder or name marks as masks, and PNGs beside a JPEG of the same name."""
    samples = inventory.samples
    in_folder = {f: _in_mask_folder(f"{f}/") for f in set(map(folder_of, samples))}
    masks = {
        path: sample.image
        for path, sample in samples.items()
        if in_folder[folder_of(path)] or MASK_AFFIX.search(stem_of(path))
    }
    if not masks:
        photos = {p.rpartition(".")[0] for p in samples if p.lower().endswith((".jpg", ".jpeg"))}
        masks = {
            p: s.image for p, s in samples.items() if p[-4:].lower() == ".png" and p[:-4] in photos
        }
        is_drawn = (image.getcolors(MAX_CLASSES) for image in _some_images(masks, 3))
        if not inventory.source.formats and not any(is_drawn):
            masks = {}
    return masks | inventory.find(".mat")


def _some_images(files: dict[str, FileRef], count: int) -> list[Image.Image]:
    images = []
    for ref in list(files.values())[:: len(files) // count + 1]:
        try:
            image, _ = open_image(ref.read())
        except BadInput:
            continue  # reported when its image is scanned
        image_format, step = image.format, max(image.size) // 1024 + 1
        image = image.resize(
            (-(-image.width // step), -(-image.height // step)), Image.Resampling.NEAREST
        )
        image.format = image_format
        images.append(image.convert("I") if image.mode.startswith("I;") else image)
    return images


def note_maker(inventory: Inventory, files: dict[str, FileRef]) -> Callable[[str, FileRef], Note]:
    """Settle once, for the whole source, how its masks are to be read."""
    source = inventory.source
    known = tuple(label.lower() for label in source.labels if _VALUE_LABEL.fullmatch(label))
    kind = source.mask_type or ("values" if known and not source.classes else None)
    is_guess = kind is None
    images = _some_images(files, 24) if source.established == "detected" else []
    if kind is None:
        marks = {mark for image in images for mark in _marks(image)}
        shares = [(np.asarray(to_8_bits(image).convert("L")) > 200).mean() for image in images]
        is_numbered = any(mark.isdigit() and 1 < int(mark) < 128 for mark in marks)
        if len(marks) > 1 or is_numbered or any(map(_has_classes, images)) or not images:
            kind = "values"
        else:
            kind = "inverted" if np.median(shares) > 0.8 else "binary"
            inventory.advice.append(
                f"masks were read as {'black on white' if kind == 'inverted' else 'white on black'},"
                f" marking {source.labels.get(FOREGROUND, 'crack')}. In source.toml, mask_type ="
                f' "binary" or "inverted" and [labels] {FOREGROUND} = "..." state otherwise.'
            )
    if kind != "values":
        inventory.saw_labels([FOREGROUND])
    elif any(image.mode == "P" for image in images) and "255" not in known:
        inventory.add_labels({"255": "ignore"})  # Pascal VOC's outline
    return lambda path, ref: MaskFile(path, ref, kind, is_guess, known)


def _marks(image: Image.Image) -> set[str]:
    """The value that a lossless two-valued mask marks with. Two such values are two classes."""
    if image.format == "JPEG" or image.has_transparency_data or len(image.getcolors(2) or ()) != 2:
        return set()
    values, is_colour = _values(image.convert("RGB") if image.mode == "P" else image)
    return {_label(int(values.max()), is_colour, ())}


def read(inventory: Inventory) -> None:
    if files := mask_files(inventory):
        inventory.pair(files, note_maker(inventory, files))
