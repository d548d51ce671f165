"""The rows that must go to the buffer, so that two sides of a cut share no pixel."""

import math
from collections import defaultdict, deque
from collections.abc import Container, Iterator, Sequence

import numpy as np

from structdamage.dataset.views import BUFFER
from structdamage.harmonize.splitting.facts import Facts
from structdamage.matching.geometry import as_matrix, shared_outline
from structdamage.matching.links import Link

_LEAST_SHARE = 0.02


class Overlaps:
    """Which rows overlap, linked or not. A frame is linked to only a few of the frames around it."""

    def __init__(self, facts: Sequence[Facts], links: list[Link]) -> None:
        self._facts = facts
        self.neighbours: dict[int, list[tuple[int, np.ndarray]]] = defaultdict(list)
        for link in links:
            if link.transform:
                matrix = as_matrix(link.transform)
                self.neighbours[link.first].append((link.second, matrix))
                self.neighbours[link.second].append((link.first, np.linalg.inv(matrix)))

    def of(self, origin: int, without: Container[int]) -> Iterator[int]:
        """Follows links outwards for as long as their transforms say that the rows overlap."""
        size_wh = self._facts[origin].size_wh
        seen = {origin}
        waiting = deque([(origin, np.eye(3))])
        while waiting:
            row, from_origin = waiting.popleft()
            for neighbour, step in self.neighbours[row]:
                if neighbour in seen or neighbour in without:
                    continue
                seen.add(neighbour)
                matrix = step @ from_origin
                area, _ = shared_outline(size_wh, self._facts[neighbour].size_wh, matrix)
                if row == origin or area >= _LEAST_SHARE * math.prod(size_wh):
                    waiting.append((neighbour, matrix))
                    yield neighbour


def seam(
    split_of: dict[int, str], overlaps: Overlaps, parents: Container[int], most_rows: float
) -> set[int] | None:
    """The rows that overlap a held-out row of another split; None if there are over `most_rows`.

    The `parents` of many rows are in the buffer already.
    """
    waiting = deque[int]()
    for row, split in split_of.items():
        others = {split_of[other] for other, _ in overlaps.neighbours[row] if other not in parents}
        if split in ("validation", "test") and others - {split}:
            waiting.append(row)

    visited = set(waiting)
    on_seam: set[int] = set()
    while waiting:
        row = waiting.popleft()
        if row in on_seam:
            continue
        around = set(overlaps.of(row, without=parents))
        beyond = {other for other in around if split_of[other] != split_of[row]}
        on_seam.update(other for other in beyond if split_of[other] != BUFFER)
        if len(on_seam) > most_rows:
            return None
        if beyond:  # then those further in may reach across too
            waiting.extend(sorted(around - beyond - visited))
            visited |= around - beyond
    return on_seam
