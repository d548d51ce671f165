"""Turn the files of one source into samples, by its declared or detected formats."""

import re
from collections.abc import Callable

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import Walk
from structdamage.builders.inventory import MASK_AFFIX, Inventory, stem_of
from structdamage.builders.layout import VIDEO_SUFFIXES, source_paths
from structdamage.builders.readers import (
    arrays,
    coco,
    folders,
    labelme,
    masks,
    quirks,
    sequences,
    split_lists,
    tables,
    voc,
    yolo,
)
from structdamage.dataset.source import Source
from structdamage.errors import BadInput, UserError, suggest

READERS: dict[str, Callable[[Inventory], None]] = {
    "images": lambda inventory: None,
    "masks": masks.read,
    "voc": voc.read,
    "yolo": yolo.read,
    "labelme": labelme.read,
    "coco": coco.read,
    "table": tables.read,
    "folders": folders.read,
    "sequences": sequences.read,
}
_QUIRKS: dict[str, Callable[[Inventory], None]] = {
    "peer": arrays.read_peer,
    "gaps": arrays.read_gaps,
    "codebrim": quirks.read_codebrim_crops,
    "sut": quirks.read_sut_lengths,
    "pavementscapes": quirks.finish_pavementscapes,
}
_DRAWINGS = re.compile(r"(?:^|/)(?:SegmentationObject|panoptic_\w+|\w+Visualization)/")


def read_source(
    source: Source, found: list[tuple[str, FileRef | BadInput]], spool: Spool
) -> Inventory:
    """Every file ends up as a sample, as a note on one, or among the skipped."""
    for name in source.formats:
        if name not in READERS | _QUIRKS:
            raise UserError(
                f"{source.name}/source.toml: format {name!r} is unknown. {suggest(name, READERS)}"
            )
    walk = Walk(source, spool)
    walk.add(found)
    inventory = Inventory(source, source_paths(walk, source), spool)
    for path in filter(_DRAWINGS.search, list(inventory.samples)) if not source.layout else ():
        inventory.take(path)
        inventory.skipped[path] = BadInput("not-used", "a drawing of annotations, not a photo")
    for name in source.formats or _detect(inventory):
        (READERS | _QUIRKS)[name](inventory)
    split_lists.read(inventory)
    if inventory.find(*VIDEO_SUFFIXES):
        inventory.advice.append('videos are read only with format = "sequences" in source.toml.')
    unread = BadInput("not-used", "neither an image nor an annotation that was read")
    inventory.skipped |= walk.problems | dict.fromkeys(inventory.unread, unread)
    return inventory


def _detect(inventory: Inventory) -> list[str]:
    """Most readers find their own files; only masks could be mistaken for pictures."""
    candidates = masks.mask_files(inventory)
    has_masks = any(
        sample.path not in candidates
        for path in candidates
        for name in {stem_of(path), MASK_AFFIX.sub("", stem_of(path))}
        for sample in inventory.images_called(name, path)
    )
    return [*["masks"] * has_masks, "voc", "yolo", "labelme", "coco", "table", "folders"]
