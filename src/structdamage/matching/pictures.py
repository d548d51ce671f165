"""A picture, as the matchers see it."""

import msgspec

from structdamage.builders.files.reference import FileRef


class Picture(msgspec.Struct, array_like=True, gc=False):
    """What the duplicate search needs."""

    image: FileRef
    sha256: str
    size_bytes: int  # of the file as scanned
    width: int
    height: int
    is_colour: bool
