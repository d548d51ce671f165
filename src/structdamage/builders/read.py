"""Turn the files of one source into samples, by its declared or detected formats."""

from structdamage.builders.files.spool import Spool
from structdamage.builders.files.walk import Listed, Walk
from structdamage.builders.inventory import Inventory
from structdamage.builders.layout import source_paths, wrapper_names
from structdamage.builders.pages import split_pages
from structdamage.builders.readers import masks, sequences, split_lists
from structdamage.builders.readers.claimed_terms import advise_of_claimed_terms
from structdamage.builders.readers.listings import own_exports
from structdamage.builders.readers.masks.previews import skip_previews_of_tools
from structdamage.builders.readers.masks.summary import sum_up
from structdamage.builders.readers.reader import Reader
from structdamage.builders.readers.registry import READERS, readers_for
from structdamage.builders.settings import SETTINGS_FILE
from structdamage.builders.unread import skip_unread
from structdamage.dataset.source import Source

_READERS_OF_MASKS = (*READERS[: READERS.index(masks.READER) + 1], sequences.READER)


def read_source(source: Source, found: list[Listed], spool: Spool) -> Inventory:
    """Every file ends up as a sample, as a note on one, or among the skipped."""
    readers = readers_for(source)  # refuses a misspelt format before any archive is unpacked
    walk = Walk(source, spool)
    walk.add([(path, ref) for path, ref in found if path.lower() != SETTINGS_FILE])
    inventory = Inventory(source, source_paths(walk, source), spool)
    if not source.layout:
        _skip_drawings(inventory, readers)
    for reader in readers:
        reader.read(inventory, reader.claims(inventory))
    split_lists.read(inventory)
    outer_names = [] if source.layout else [source.name, *wrapper_names(walk, source)]
    sum_up(inventory, outer_names)
    own_exports.read(inventory)
    if "sequences" not in source.formats:  # which needs the pages earlier
        split_pages(inventory)
    inventory.skipped |= walk.problems
    inventory.advice += walk.advice
    _advise_of_stray_settings(inventory, walk)
    advise_of_claimed_terms(inventory)
    skip_unread(inventory)
    return inventory


def _skip_drawings(inventory: Inventory, readers: list[Reader]) -> None:
    """Before any pairing, since they have the names of their photos."""
    source = inventory.source
    skip_previews_of_tools(inventory)
    if source.formats == ("images",):
        return
    if not any(reader in _READERS_OF_MASKS for reader in readers):
        masks.skip_masks(inventory)


def _advise_of_stray_settings(inventory: Inventory, walk: Walk) -> None:
    """Its licence and its `exclude` would be missed in silence."""
    for path in walk.files:
        if path.lower().endswith(SETTINGS_FILE):
            inventory.advice.append(
                f"{path} has no effect where it is. Put it at the top of the source's folder,"
                f" unpacked, as {SETTINGS_FILE}."
            )
