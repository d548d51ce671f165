"""Batches that are ready before they are needed, and that depend only on the seed and the step."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import lru_cache
from typing import TypeVar

import numpy as np
import torch

T = TypeVar("T")
Batch = tuple[torch.Tensor, ...]


class Sampler:
    """An endless order of rows in which each stratum comes up equally often."""

    def __init__(self, strata: list[int], seed: int) -> None:
        labels = np.array(strata)
        self._members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self._seed = seed
        self._shuffled = lru_cache(4 * len(self._members))(self._shuffle)

    def _shuffle(self, stratum: int, lap: int) -> np.ndarray:
        return np.random.default_rng([self._seed, stratum, lap]).permutation(self._members[stratum])

    def take(self, start: int, count: int) -> list[int]:
        rows = []
        for position in range(start, start + count):
            turn, stratum = divmod(position, len(self._members))
            lap, place = divmod(turn, len(self._members[stratum]))
            rows.append(int(self._shuffled(stratum, lap)[place]))
        # Augmentation goes by place in the batch, which must not tell the class.
        return np.random.default_rng([self._seed, start]).permutation(rows).tolist()


def prefetched(
    load: Callable[[T], tuple[np.ndarray, ...]], jobs: Iterable[T], device: torch.device
) -> Iterator[Batch]:
    """Reading releases the interpreter's lock, so threads are enough."""

    def ready(job: T) -> Batch:
        tensors = map(torch.from_numpy, load(job))
        return tuple(tensor.pin_memory() if device.type == "cuda" else tensor for tensor in tensors)

    def moved(future: Future[Batch]) -> Batch:
        return tuple(
            tensor.to(device, non_blocking=device.type == "cuda") for tensor in future.result()
        )

    threads = 1 if device.type == "cpu" else 4
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Batch]] = deque()
        for job in jobs:
            ahead.append(pool.submit(ready, job))
            if len(ahead) > 2 * threads:
                yield moved(ahead.popleft())
        yield from map(moved, ahead)
