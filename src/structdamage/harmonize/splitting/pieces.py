"""Choose the pieces to hold out of a group that is too large to deal whole."""

from collections.abc import Sequence

import numpy as np

from structdamage.harmonize.splitting.facts import Stratum
from structdamage.matching.graphs import neighbourly_order

_PLACES_TO_CUT = 200
_PIECES_PER_SPLIT = 4
_SEAM_COST = 0.5  # of a row in the buffer, against one that a split lacks
_SMALL_MISS = 0.01
_SMALL_MISS_WEIGHT = 0.05

Needs = dict[str, dict[Stratum, float]]  # the rows that each held-out split still lacks


def choose_pieces(
    sizes: Sequence[dict[Stratum, int]],
    atom_of: np.ndarray,
    pairs: np.ndarray,
    needs: Needs,
    totals: dict[Stratum, int],
) -> list[str]:
    """A split for each atom. Each has `sizes`; each row is in `atom_of` it, and `pairs` are linked.

    The atoms are lined up from one far end to the other. A piece is a stretch of that line which
    brings the classes that are needed, and has few links across its two ends.
    """
    count = len(sizes)
    order = neighbourly_order(atom_of[pairs], count)
    strata = sorted({stratum for atom in sizes for stratum in atom})
    total = np.array([totals[stratum] for stratum in strata])
    rows = np.array([[sizes[atom].get(stratum, 0) for stratum in strata] for atom in order])

    crossing = _crossing(np.argsort(order)[atom_of], pairs, count)
    cuts = _best_places(crossing)
    shares_before = (np.vstack([np.zeros(len(strata)), rows.cumsum(axis=0)]) / total)[cuts]
    brought = shares_before[None] - shares_before[:, None]  # by start, end and stratum
    seam_costs = _SEAM_COST * crossing[cuts] / len(atom_of) * shares_before[-1].mean()
    starts, ends = np.indices(brought.shape[:2])
    is_free = starts < ends

    split_of = ["train"] * count
    for split in ("test", "validation"):
        need = np.array([needs[split].get(stratum, 0) for stratum in strata]) / total
        for _ in range(_PIECES_PER_SPLIT):
            gain = _unevenness(need) - _unevenness(need - brought)
            gain = np.where(is_free, gain - seam_costs[starts] - seam_costs[ends], 0)
            start, end = np.unravel_index(gain.argmax(), gain.shape)
            if gain[start, end] <= 0:
                break
            for atom in order[cuts[start] : cuts[end]]:
                split_of[atom] = split
            need = need - brought[start, end]
            is_free &= (ends <= start) | (starts >= end)
    return split_of


def _unevenness(missing_shares: np.ndarray) -> np.ndarray:
    """Over the last axis. A small miss counts for little, so that a narrow seam can win."""
    missing = np.abs(missing_shares)
    return np.maximum(missing - _SMALL_MISS, _SMALL_MISS_WEIGHT * missing).mean(axis=-1)


def _crossing(place_of: np.ndarray, pairs: np.ndarray, count: int) -> np.ndarray:
    """For a cut before each place, and after the last: how many rows have a link across it."""
    reach = place_of.copy()
    np.maximum.at(reach, pairs[:, 0], place_of[pairs[:, 1]])
    np.maximum.at(reach, pairs[:, 1], place_of[pairs[:, 0]])
    begun = np.bincount(place_of + 1, minlength=count + 1)
    return np.cumsum(begun - np.bincount(reach + 1, minlength=count + 1))


def _best_places(crossing: np.ndarray) -> np.ndarray:
    """Both ends, and the place with the fewest links in each short stretch."""
    places = np.arange(len(crossing))
    stretches = np.array_split(places, min(_PLACES_TO_CUT, len(places)))
    best = [stretch[crossing[stretch].argmin()] for stretch in stretches]
    return np.unique([0, *best, len(crossing) - 1])
