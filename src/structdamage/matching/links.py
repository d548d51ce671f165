"""What a matcher tells the grouping: that two pictures are related, and how."""

from enum import StrEnum

import msgspec

Transform = tuple[float, float, float, float, float, float]  # the two rows of an affine matrix
WITHIN = 0.9  # a picture that shares this much of its area lies within the other
_MUCH_LARGER = 0.75  # and is a crop if the other shares less than this
_MOSTLY = 0.5


class Kind(StrEnum):
    # Proof, verified on pixels
    COPY = "copy"  # the same exposure
    CROP = "crop"  # the first lies within the second
    VERSION = "version"  # each shows most of the other
    OVERLAP = "overlap"
    # Proof, from names that give one photo, place or specimen
    NAMED = "named"
    # Hints
    NEAR_COPY = "near-copy"  # as alike as a copy, by its signature alone
    NEIGHBOUR = "neighbour"  # their names or numbers suggest one place
    LOOK_ALIKE = "look-alike"  # nearly the same view, by its signature alone


ON_PIXELS = (Kind.COPY, Kind.CROP, Kind.VERSION, Kind.OVERLAP)
PROOF = (*ON_PIXELS, Kind.NAMED)


class Link(msgspec.Struct, frozen=True, array_like=True, gc=False):
    first: int  # the two pictures, by their place in the list that was matched
    second: int
    kind: Kind
    score: float = 1.0
    # Only for links on pixels
    first_share: float = 1.0  # of its area, that the other shows too
    second_share: float = 1.0
    transform: Transform | None = None  # from the first's pixels to the second's


def pair_of(link: Link) -> tuple[int, int]:
    """The lower number first."""
    return min(link.first, link.second), max(link.first, link.second)


def kind_of_overlap(first_share: float, second_share: float) -> Kind:
    """The first picture is the one with the larger share."""
    if first_share >= WITHIN and second_share < _MUCH_LARGER:
        return Kind.CROP
    if second_share >= _MOSTLY:
        return Kind.VERSION
    return Kind.OVERLAP


class Relation(msgspec.Struct):
    """Two pictures that share pixels or a view. The first shares more of its area."""

    first: str  # a path, or a row's id
    second: str
    kind: str  # copy, crop, version or overlap
    first_share: float
    second_share: float
    box: list[int]  # x, y, width and height of the shared part, in the second
    transform: Transform  # from the first's pixels to the second's

    def __str__(self) -> str:
        x, y, width, height = self.box
        how = {"crop": "is a crop of", "version": "is a version of", "copy": "is a copy of"}
        return (
            f"{self.first} {how.get(self.kind, 'overlaps')} {self.second}:"
            f" {self.first_share:.0%} of it lies at x={x}, y={y}, {width}x{height}"
        )
