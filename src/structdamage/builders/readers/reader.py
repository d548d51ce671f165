"""What each format declares."""

from collections.abc import Callable
from dataclasses import dataclass

from structdamage.builders.inventory import Files, Inventory


@dataclass(frozen=True, kw_only=True)
class Reader:
    """One format.

    Attributes:
        name: What `format` in source.toml calls it.
        claims: Picks its files from those that earlier readers have left, and changes nothing.
            Where formats share a suffix, it may look inside the files.
        read: Takes the claimed files, which may be none, from the inventory and gives samples
            their notes. A file that it does not take goes on to the later readers.
        is_detected: Whether it is tried on a source that states no format.
        is_quirk: Whether it serves one catalogued source only, so is never suggested to users.
    """

    name: str
    claims: Callable[[Inventory], Files]
    read: Callable[[Inventory, Files], None]
    is_detected: bool
    is_quirk: bool = False


def claims_nothing(inventory: Inventory) -> Files:
    return {}
