"""From crack pixels to cracks: fragments are joined, and each crack gets a confidence."""

from typing import NamedTuple

import cv2
import numpy as np

GAP_PX = 20  # fragments that come this near are one crack
# A crack is as sure as its surest pixels. A speck lacks so many, and those count as 0.
_TELLING_PX = 128


class FoundCrack(NamedTuple):
    places: np.ndarray  # of its pixels, in the flattened picture
    confidence: float


def join_fragments(is_crack: np.ndarray) -> list[np.ndarray]:
    """The places of each crack's pixels, in the flattened mask of 0 and 1."""
    places = np.flatnonzero(is_crack.view(bool))  # several times faster than on bytes
    if not len(places):
        return []
    reach = cv2.dilate(is_crack, np.ones((GAP_PX, GAP_PX), np.uint8))
    _, numbers = cv2.connectedComponents(reach)
    owners = numbers.ravel()[places]
    order = np.argsort(owners, kind="stable")
    return np.split(places[order], np.flatnonzero(np.diff(owners[order])) + 1)


def find_cracks(is_crack: np.ndarray, foreground: np.ndarray) -> list[FoundCrack]:
    """`foreground` is each pixel's probability of damage."""
    cracks = []
    for places in join_fragments(is_crack):
        surest = np.sort(foreground.ravel()[places])[-_TELLING_PX:]
        cracks.append(FoundCrack(places, confidence=float(surest.sum()) / _TELLING_PX))
    return cracks
