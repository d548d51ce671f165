"""Batches that are ready before they are needed, and that depend only on the seed and the step."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import TypeVar

import numpy as np
import torch

from structdamage.ahead import ahead
from structdamage.models.hardware import helper_threads
from structdamage.models.network import Predictor

T = TypeVar("T")
Arrays = dict[str, np.ndarray]  # a batch as it is read; a task chooses the names
Batch = dict[str, torch.Tensor]  # the same on the device


class BatchSource(ABC):
    """A task's training examples, as the loop draws on them."""

    strata: list[int]  # of each example; every stratum comes up equally often
    epoch_size: int  # how many draws make an epoch

    @abstractmethod
    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        """Reads these examples. It runs in a thread, and must take all chance from `rng`."""

    @abstractmethod
    def augmented(self, batch: Batch) -> Batch:
        """What the task's loss gets. It runs on the device, with torch seeded for the step."""

    def refocus(self, predictor: Predictor, *, draws: int, rng: np.random.Generator) -> None:  # noqa: B027
        """After a validation, it may choose what the next `draws` dwell on. It runs in every process."""


class Sampler:
    """An endless order of examples in which each stratum comes up equally often."""

    def __init__(self, strata: list[int], seed: int) -> None:
        labels = np.array(strata)
        self._members = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        self._seed = seed
        self._shuffled = lru_cache(maxsize=4 * len(self._members))(self._shuffle)

    def _shuffle(self, stratum: int, lap: int) -> np.ndarray:
        rng = np.random.default_rng([self._seed, stratum, lap])
        return rng.permutation(self._members[stratum])

    def take(self, start: int, count: int) -> list[int]:
        """The positions of the examples for `count` draws, from draw number `start` on."""
        positions = []
        for draw in range(start, start + count):
            turn, stratum = divmod(draw, len(self._members))
            lap, place = divmod(turn, len(self._members[stratum]))
            positions.append(int(self._shuffled(stratum, lap)[place]))
        # Augmentation goes by place in the batch, which must not tell the class.
        return np.random.default_rng([self._seed, start]).permutation(positions).tolist()


def prefetched(
    load: Callable[[T], Arrays], items: Iterable[T], device: torch.device
) -> Iterator[Batch]:
    """A batch for each item."""
    is_cuda = device.type == "cuda"

    def read(item: T) -> Batch:
        batch = {name: torch.from_numpy(array) for name, array in load(item).items()}
        if is_cuda:
            return {name: tensor.pin_memory() for name, tensor in batch.items()}
        return batch

    for batch in ahead(read, items, threads=helper_threads()):
        yield {name: tensor.to(device, non_blocking=is_cuda) for name, tensor in batch.items()}
