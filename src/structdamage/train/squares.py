"""Whole pictures squashed to squares, for tasks that look at a picture all at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
import torch

from structdamage.dataset.reader import Dataset
from structdamage.models.hardware import shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.train import decoders
from structdamage.train.examples import E, Example
from structdamage.train.feed import Arrays, prefetched
from structdamage.train.packs import Layout
from structdamage.train.pixels import PixelCache

R = TypeVar("R")


class SquareCache(PixelCache):
    def __init__(self, dataset: Dataset, examples: Iterable[Example], side_px: int) -> None:
        layout = Layout(columns=["image"], decode=decoders.square, settings={"side_px": side_px})
        super().__init__(dataset, examples, layout)
        self._side_px = side_px

    def read(self, examples: Sequence[Example]) -> np.ndarray:
        """Bytes of shape (examples, side, side, 3)."""
        squares = np.empty((len(examples), self._side_px, self._side_px, 3), np.uint8)
        for example, square in zip(examples, squares):
            with self.open(example) as file:
                file.readinto(square.data)
        return squares


def answers_for(
    predictor: Predictor,
    cache: SquareCache,
    examples: Sequence[E],
    interpret: Callable[[E, torch.Tensor], R],
) -> list[R]:
    """What `interpret` makes of the network's output for each example."""
    size = predictor.batch_size(predictor.info.image_size**2)

    def load(start: int) -> Arrays:
        return {"pictures": cache.read(examples[start : start + size])}

    def work(starts: Sequence[int]) -> list[list[R]]:
        batches = track(prefetched(load, starts, predictor.device), "Evaluating", len(starts))
        answers = []
        for batch, start in zip(batches, starts):
            outputs = predictor.logits(batch["pictures"]).cpu()
            answers.append(list(map(interpret, examples[start : start + size], outputs)))
        return answers

    # Whole batches are shared out, so that the number of processes cannot change a result.
    return list(chain.from_iterable(shared_out(range(0, len(examples), size), work)))


def class_probabilities(
    predictor: Predictor, cache: SquareCache, examples: Sequence[Example]
) -> np.ndarray:
    """Of shape (examples, classes)."""
    return np.array(
        answers_for(predictor, cache, examples, lambda _, logits: logits.softmax(dim=0).numpy())
    )
