"""Turn the files of one source into samples, by its declared or detected formats."""

import re

from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import Listed, Walk
from structdamage.builders.inventory import Inventory
from structdamage.builders.layout import VIDEO_SUFFIXES, source_paths
from structdamage.builders.readers import split_lists
from structdamage.builders.readers.registry import readers_for
from structdamage.dataset.source import Source
from structdamage.errors import BadInput

_DRAWINGS = re.compile(r"(?:^|/)(?:SegmentationObject|panoptic_\w+|\w+Visualization)/")


def read_source(source: Source, found: list[Listed], spool: Spool) -> Inventory:
    """Every file ends up as a sample, as a note on one, or among the skipped."""
    readers = readers_for(source)  # refuses a misspelt format before any archive is unpacked
    walk = Walk(source, spool)
    walk.add(found)
    inventory = Inventory(source, source_paths(walk, source), spool)
    if not source.layout:
        _skip_drawings(inventory)
    for reader in readers:
        reader.read(inventory, reader.claims(inventory))
    split_lists.read(inventory)
    inventory.skipped |= walk.problems
    inventory.advice += walk.advice
    _skip_unread(inventory)
    return inventory


def _skip_drawings(inventory: Inventory) -> None:
    drawings = [path for path in inventory.samples if _DRAWINGS.search(path)]
    for path in drawings:
        inventory.take(path)
        inventory.skipped[path] = BadInput("not-used", "a drawing of annotations, not a photo")


def _skip_unread(inventory: Inventory) -> None:
    if inventory.find(*VIDEO_SUFFIXES):
        inventory.advice.append('videos are read only with format = "sequences" in source.toml.')
    reason = BadInput("not-used", "neither an image nor an annotation that was read")
    inventory.skipped |= dict.fromkeys(inventory.unread, reason)
