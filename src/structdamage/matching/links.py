"""What a matcher tells the grouping: that two pictures are related, and how."""

from enum import StrEnum

import msgspec


class Kind(StrEnum):
    COPY = "copy"  # the same exposure, confirmed on pixels
    NEAR_COPY = "near-copy"  # as alike as a copy by its signature
    LOOK_ALIKE = "look-alike"  # nearly the same view, by its signature alone
    NAMED = "named"  # their names give one photo, place or specimen


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    first: int  # the two pictures, by their place in the list that was matched
    second: int
    kind: Kind
    score: float = 1.0
