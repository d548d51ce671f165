"""Coordinates as annotation files write them."""

import math
from collections.abc import Iterable

from structdamage.errors import BadInput

_MAX_COORDINATE = 1e6


def coordinates(values: Iterable[object]) -> list[float]:
    numbers = []
    for value in values:
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not abs(number) < _MAX_COORDINATE:  # written so that NaN fails too
            raise BadInput("bad-annotation", f"{value!r} is not a coordinate; write it like 12.5")
        numbers.append(number)
    return numbers


def corners_xyxy(values: Iterable[object], origin: int = 0) -> tuple[float, float, float, float]:
    """Left, top, right, bottom. From origin 1 they are inclusive pixel numbers, as in Pascal VOC."""
    left, top, right, bottom = coordinates(values)
    # An empty or reversed box stays as it is, so that it is still reported.
    if origin and right > left and bottom > top:
        if left >= origin:
            left -= origin
        if top >= origin:
            top -= origin
    return left, top, right, bottom
