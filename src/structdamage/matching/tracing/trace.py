"""Trace pictures: describe them, propose pairs, and check those on pixels."""

from collections.abc import Container, Iterable, Iterator, Sequence

import numpy as np

from structdamage.imaging.turns import Size
from structdamage.matching.fingerprint import similarity
from structdamage.matching.geometry import as_transform, matrix_of_turn
from structdamage.matching.links import Kind, Link, pair_of
from structdamage.matching.tracing.checks import as_candidates, check
from structdamage.matching.tracing.levels import SMALLEST_SIDE_PX, depth_for
from structdamage.matching.tracing.proposals import propose
from structdamage.matching.tracing.store import PointStore, Subject
from structdamage.workers import Workers

_COARSEST_DEPTH = 1 << 16
# A tile's finest level finds its thin overlaps with other tiles. Its parent does without.
_FINEST_DEPTH_OF_A_PARENT = 2


def trace(
    subjects: Sequence[Subject],
    store: PointStore,
    pool: Workers,
    *,
    guesses: Iterable[Link] = (),
    known: Container[tuple[int, int]] = (),
) -> list[Link]:
    """The links that new subjects have, but for the `known` pairs, whose lower number is first."""
    if not any(subject.is_new for subject in subjects):
        return []
    store.add(subjects, pool)
    candidates = np.concatenate([propose(subjects, store, pool), as_candidates(guesses)])
    is_open = [(min(pair), max(pair)) not in known for pair in candidates["picture"].tolist()]
    return check(candidates[np.array(is_open, bool)], subjects, pool)


def depth_to_find(sizes_wh: Iterable[Size]) -> int:
    """How deep a parent must be described, if pictures of these sizes may be cut from it."""
    depths = (depth_for(size) for size in set(sizes_wh) if min(size) >= SMALLEST_SIDE_PX)
    return max(_FINEST_DEPTH_OF_A_PARENT, min(depths, default=_COARSEST_DEPTH))


def near_copy_guesses(
    hints: Iterable[Link],
    subjects: Sequence[Subject],
    places: Sequence[int],
    signatures: np.ndarray,
) -> Iterator[Link]:
    """Signatures that are this alike say how two pictures lie, even where no points do.

    `hints` and `signatures` know each subject by its entry in `places`.
    """
    subject_at = {place: number for number, place in enumerate(places)}
    pairs = {pair_of(hint) for hint in hints if hint.kind == Kind.NEAR_COPY}
    for first_place, second_place in sorted(pairs):
        first = subject_at[first_place]
        second = subject_at[second_place]
        if subjects[first].is_new or subjects[second].is_new:
            _, turns = similarity(signatures[[second_place]], signatures[[first_place]])
            matrix = matrix_of_turn(
                subjects[first].size_wh, int(turns[0]), subjects[second].size_wh
            )
            yield Link(first, second, Kind.NEAR_COPY, transform=as_transform(matrix))
