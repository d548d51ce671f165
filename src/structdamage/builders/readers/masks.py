"""Images with mask files: which files are the masks, and what type of mask a source has."""

import math
import re

import numpy as np
from PIL import Image

from structdamage.builders.files.reference import FileRef
from structdamage.builders.inventory import (
    MASK_AFFIX,
    Files,
    Inventory,
    NoteMaker,
    folder_of,
    stem_of,
)
from structdamage.builders.readers.mask_pixels import (
    FOREGROUND,
    MAX_CLASSES,
    MaskFile,
    MaskType,
    has_classes,
    pixel_values,
    value_label,
)
from structdamage.builders.readers.reader import Reader
from structdamage.builders.vocabulary import IMAGE_FOLDERS, MASK_FOLDERS, plain, words
from structdamage.errors import BadInput
from structdamage.imaging.decode import open_image, to_8_bits

_VALUE_LABEL = re.compile(r"\d+|#[0-9a-fA-F]{6}")
_MASKS_SAMPLED = 24  # to tell their type
_TWINS_SAMPLED = 3  # to tell masks from PNG copies of the photos
_SAMPLED_SIDE_PX = 1024
_WHITE_LEVEL = 200
_INVERTED_WHITE_SHARE = 0.8


def claims(inventory: Inventory) -> Files:
    """Photos too may have a mask's name. Unless the format is stated, one must have its image."""
    files = mask_files(inventory)
    if inventory.source.formats or any(_has_image(inventory, path, files) for path in files):
        return files
    return {}


def read(inventory: Inventory, files: Files) -> None:
    if files:
        inventory.pair(files, note_maker(inventory, files))


READER = Reader(name="masks", claims=claims, read=read, is_detected=True)


def mask_files(inventory: Inventory) -> Files:
    """Images that their folder or name marks as masks, or else PNG twins; and MATLAB files."""
    images = _named_as_masks(inventory) or _png_twins(inventory)
    return images | inventory.find(".mat")


def _has_image(inventory: Inventory, mask_path: str, masks: Files) -> bool:
    stem = stem_of(mask_path)
    for name in {stem, MASK_AFFIX.sub("", stem)}:
        namesakes = inventory.images_called(name, near=mask_path)
        if any(sample.path not in masks for sample in namesakes):
            return True
    return False


def _named_as_masks(inventory: Inventory) -> Files:
    folders = set(map(folder_of, inventory.samples))
    mask_folders = set(filter(_is_mask_folder, folders))
    return {
        path: sample.image
        for path, sample in inventory.samples.items()
        if folder_of(path) in mask_folders or MASK_AFFIX.search(stem_of(path))
    }


def _is_mask_folder(folder: str) -> bool:
    """The innermost name that tells a role decides."""
    for name in reversed(folder.split("/")):
        name_words = words(name)
        if plain(name) in MASK_FOLDERS or MASK_FOLDERS.intersection(name_words[-1:]):
            return True
        if IMAGE_FOLDERS.intersection(name_words):
            return False
    return False


def _png_twins(inventory: Inventory) -> Files:
    """PNGs beside a JPEG of the same name, if the format is stated or they look drawn."""
    jpegs_without_suffix = {
        path.rpartition(".")[0]
        for path in inventory.samples
        if path.lower().endswith((".jpg", ".jpeg"))
    }
    twins = {
        path: sample.image
        for path, sample in inventory.samples.items()
        if path[-4:].lower() == ".png" and path[:-4] in jpegs_without_suffix
    }
    sampled = _sampled_images(twins, _TWINS_SAMPLED)
    if inventory.source.formats or any(image.getcolors(MAX_CLASSES) for image in sampled):
        return twins
    return {}


def _sampled_images(files: Files, count: int) -> list[Image.Image]:
    """Up to `count` of them, evenly spread, and reduced."""
    step = len(files) // count + 1
    images = []
    for ref in list(files.values())[::step]:
        try:
            image, _ = open_image(ref.read())
        except BadInput:
            continue  # reported when its image is scanned
        images.append(_reduced(image))
    return images


def _reduced(image: Image.Image) -> Image.Image:
    """By dropping pixels, so that no new value appears."""
    factor = max(image.size) // _SAMPLED_SIDE_PX + 1
    size_wh = (math.ceil(image.width / factor), math.ceil(image.height / factor))
    reduced = image.resize(size_wh, Image.Resampling.NEAREST)
    reduced.format = image.format  # which tells whether its values can be trusted
    return reduced.convert("I") if reduced.mode.startswith("I;") else reduced


def note_maker(inventory: Inventory, files: Files) -> NoteMaker:
    """Settle once, for the whole source, how its masks are to be read."""
    source = inventory.source
    declared_values = tuple(
        label.lower() for label in source.labels if _VALUE_LABEL.fullmatch(label)
    )
    stated_type = source.mask_type
    # Beside a list of classes, numbered labels are YOLO's and say nothing of the masks.
    if stated_type is None and declared_values and not source.classes:
        stated_type = "values"
    sampled = _sampled_images(files, _MASKS_SAMPLED) if source.established == "detected" else []
    mask_type = stated_type or _detected_type(sampled)
    is_guess = stated_type is None

    if mask_type == "values":
        has_palette = any(image.mode == "P" for image in sampled)
        if has_palette and "255" not in declared_values:
            inventory.add_labels({"255": "ignore"})  # Pascal VOC's outline
    else:
        inventory.saw_labels([FOREGROUND])
        if is_guess:
            _advise_of_guess(inventory, mask_type)

    def make_note(path: str, ref: FileRef) -> MaskFile:
        return MaskFile(
            path, file=ref, mask_type=mask_type, is_guess=is_guess, declared_values=declared_values
        )

    return make_note


def _detected_type(sampled: list[Image.Image]) -> MaskType:
    marks = {mark for mark in map(_mark_of, sampled) if mark is not None}
    # Two masks that mark with different values show two classes.
    if not sampled or len(marks) > 1 or any(map(_is_class_number, marks)):
        return "values"
    if any(map(has_classes, sampled)):
        return "values"
    white_shares = [_white_share(image) for image in sampled]
    return "inverted" if np.median(white_shares) > _INVERTED_WHITE_SHARE else "binary"


def _mark_of(image: Image.Image) -> str | None:
    """The value that a lossless two-valued mask marks with. None for any other mask."""
    if image.format == "JPEG" or image.has_transparency_data:
        return None
    colours = image.getcolors(maxcolors=2)
    if colours is None or len(colours) != 2:
        return None
    pixels = pixel_values(image.convert("RGB") if image.mode == "P" else image)
    return value_label(int(pixels.values.max()), is_colour=pixels.is_colour)


def _is_class_number(mark: str) -> bool:
    """1 and the bright values only say "marked"."""
    return mark.isdigit() and 1 < int(mark) < 128


def _white_share(image: Image.Image) -> float:
    grey = np.asarray(to_8_bits(image).convert("L"))
    return float((grey > _WHITE_LEVEL).mean())


def _advise_of_guess(inventory: Inventory, mask_type: MaskType) -> None:
    polarity = "black on white" if mask_type == "inverted" else "white on black"
    marked_class = inventory.source.labels.get(FOREGROUND, "crack")
    inventory.advice.append(
        f"masks were read as {polarity}, marking {marked_class}. In source.toml, mask_type ="
        f' "binary" or "inverted" and [labels] {FOREGROUND} = "..." state otherwise.'
    )
