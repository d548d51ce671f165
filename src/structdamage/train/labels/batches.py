"""A classifier's batches."""

import numpy as np

from structdamage.models.info import ModelInfo
from structdamage.models.inputs import as_floats, normalise
from structdamage.taxonomy import IDS
from structdamage.train import augment, scribbles
from structdamage.train.by_source import BySource
from structdamage.train.feed import Arrays, Batch, BatchSource
from structdamage.train.labels.rows import TARGETS, LabelledExample
from structdamage.train.squares import SquareCache

_DRAWN_SHARE = 0.5  # of the damaged pictures: undamaged ones with a crack drawn in
_JOINTED_SHARE = 0.35  # of those, and of the undamaged ones


class LabelBatches(BatchSource):
    """Each class comes up equally often."""

    def __init__(
        self, cache: SquareCache, examples: list[LabelledExample], info: ModelInfo
    ) -> None:
        self._cache = cache
        self._examples = examples
        self._info = info
        self._target = TARGETS[info.target]
        self._labels = self._target.class_numbers(examples, info.classes)
        self.strata = self._labels
        self.epoch_size = len(examples)

    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        return {
            "pictures": self._cache.read([self._examples[position] for position in positions]),
            "labels": np.array([self._labels[position] for position in positions]),
        }

    def augmented(self, batch: Batch) -> Batch:
        pictures = as_floats(augment.flip(batch["pictures"], may_turn=self._target.may_turn))
        if self._target.may_warp:
            pictures = augment.blur(augment.warp(pictures))
        pictures = normalise(augment.recolour(pictures), self._info.mean, self._info.std)
        return {"pictures": pictures, "labels": batch["labels"]}


class DamageBatches(LabelBatches):
    """For "damaged or not", where a network would rather learn which source a picture is from."""

    def __init__(
        self, cache: SquareCache, examples: list[LabelledExample], info: ModelInfo
    ) -> None:
        super().__init__(cache, examples, info)
        self._damaged = BySource(example for example in examples if example.damaged)
        self._undamaged = BySource(example for example in examples if not example.damaged)
        self._blank = BySource(each for each in examples if _is_close_up(each) and not each.damaged)

    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        """Only the class is taken from each position."""
        examples = [self._draw(self._examples[position], rng) for position in positions]
        pictures = self._cache.read(examples)
        for position, example, pixels in zip(positions, examples, pictures):
            if _is_close_up(example) and not example.damaged:
                has_joints = rng.random() < _JOINTED_SHARE
                is_cracked = bool(self._examples[position].damaged)
                scribbles.scribble(pixels, rng, joints=has_joints, crack=is_cracked)
        labels = np.array([self._labels[position] for position in positions])
        return {"pictures": pictures, "labels": labels}

    def _draw(self, like: LabelledExample, rng: np.random.Generator) -> LabelledExample:
        if not like.damaged:
            return self._undamaged.draw(rng)
        if self._blank and rng.random() < _DRAWN_SHARE:
            return self._blank.draw(rng)
        return self._damaged.draw(rng)


def _is_close_up(example: LabelledExample) -> bool:
    """Of a surface, from a source that looks for cracks. Pictures with boxes are whole scenes."""
    return IDS["crack"] in example.annotated_for and not example.has_boxes
