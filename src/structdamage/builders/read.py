"""Turn the files of one source into samples, by its declared or detected formats."""

import re

from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import Listed, Walk
from structdamage.builders.inventory import Inventory, folder_of
from structdamage.builders.layout import VIDEO_SUFFIXES, source_paths
from structdamage.builders.pages import split_pages
from structdamage.builders.readers import split_lists
from structdamage.builders.readers.registry import readers_for
from structdamage.builders.settings import SETTINGS_FILE
from structdamage.dataset.source import Source
from structdamage.errors import BadInput

_DRAWINGS = re.compile(r"SegmentationObject|panoptic_\w+|\w+Visualization", re.IGNORECASE)


def read_source(source: Source, found: list[Listed], spool: Spool) -> Inventory:
    """Every file ends up as a sample, as a note on one, or among the skipped."""
    readers = readers_for(source)  # refuses a misspelt format before any archive is unpacked
    walk = Walk(source, spool)
    walk.add([(path, ref) for path, ref in found if path.lower() != SETTINGS_FILE])
    inventory = Inventory(source, source_paths(walk, source), spool)
    if not source.layout:
        _skip_drawings(inventory)
    for reader in readers:
        reader.read(inventory, reader.claims(inventory))
    split_lists.read(inventory)
    if "sequences" not in source.formats:  # which needs the pages earlier
        split_pages(inventory)
    inventory.skipped |= walk.problems
    inventory.advice += walk.advice
    _advise_of_stray_settings(inventory, walk)
    _skip_unread(inventory)
    return inventory


def _skip_drawings(inventory: Inventory) -> None:
    folders = set(map(folder_of, inventory.samples))
    drawn = {folder for folder in folders if any(map(_DRAWINGS.fullmatch, folder.split("/")))}
    drawings = [path for path in inventory.samples if folder_of(path) in drawn]
    for path in drawings:
        inventory.take(path)
        inventory.skipped[path] = BadInput("not-used", "a drawing of annotations, not a photo")


def _advise_of_stray_settings(inventory: Inventory, walk: Walk) -> None:
    """Its licence and its `exclude` would be missed in silence."""
    for path in walk.files:
        if path.lower().endswith(SETTINGS_FILE):
            inventory.advice.append(
                f"{path} has no effect where it is. Put it at the top of the source's folder,"
                f" unpacked, as {SETTINGS_FILE}."
            )


def _skip_unread(inventory: Inventory) -> None:
    if inventory.find(*VIDEO_SUFFIXES):
        inventory.advice.append('videos are read only with format = "sequences" in source.toml.')
    reason = BadInput("not-used", "neither an image nor an annotation that was read")
    inventory.skipped |= dict.fromkeys(inventory.unread, reason)
