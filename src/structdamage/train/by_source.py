"""Rows to draw from, so that the largest source does not drown the others."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic

import numpy as np

from structdamage.train.examples import E

_FULL_SOURCE_ROWS = 50


class BySource(Generic[E]):
    """Each source comes up equally often, unless it has only a few rows."""

    def __init__(self, examples: Iterable[E]) -> None:
        by_source = defaultdict(list)
        for example in examples:
            by_source[example.source].append(example)
        self._sources = [by_source[name] for name in sorted(by_source)]
        self._weights = np.array([min(len(rows), _FULL_SOURCE_ROWS) for rows in self._sources])

    def __bool__(self) -> bool:
        return bool(self._sources)

    def draw(self, rng: np.random.Generator) -> E:
        source = rng.choice(len(self._sources), p=self._weights / self._weights.sum())
        examples = self._sources[source]
        return examples[rng.integers(len(examples))]
