"""A picture's identity, which no new name or place changes."""

import re

_PART = re.compile(r"#(?:row=\d+|frame=\d+|x=\d+,y=\d+)(?:#x=\d+,y=\d+)?$")


def part_of_file(row_id: str) -> str:
    """Which row, frame or tile of its file an id names. A # may also be part of a plain name."""
    part = _PART.search(row_id) if "#" in row_id else None
    return part[0] if part else ""


def content_key(row_id: str, source_sha256: str) -> str:
    return source_sha256 + part_of_file(row_id)
