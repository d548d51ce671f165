"""What the card and the report share in their tables of splits."""

from structdamage.dataset.info import Info, rows_by_split
from structdamage.dataset.views import BUFFER, LABELLED_SPLITS, SPLITS


def split_columns(info: Info) -> list[str]:
    """The three that everyone expects, and the others only if they have rows."""
    filled = rows_by_split(info.shards)
    return [split for split in SPLITS if split in LABELLED_SPLITS or split in filled]


def class_split_columns(info: Info) -> list[str]:
    """An unlabelled row has no class."""
    return [split for split in split_columns(info) if split in (*LABELLED_SPLITS, BUFFER)]
