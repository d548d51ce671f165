"""A detector's batches: whole pictures, squashed to squares, with their boxes from 0 to 1."""

import cv2
import numpy as np

from structdamage.models.info import ModelInfo
from structdamage.models.inputs import as_floats, normalise
from structdamage.train import augment
from structdamage.train.boxes.rows import BoxExample
from structdamage.train.feed import Arrays, Batch, BatchSource
from structdamage.train.squares import SquareCache

NO_OBJECT = -1  # the class of a place in a batch that is empty, or only to be ignored
_MOVED_SHARE = 0.6
_ZOOM = 1.3  # at most, in or out
_SHIFT = 0.1  # of the side
_LEAST_VISIBLE = 0.3  # of a box's area; what is left of a smaller part may hold no damage
_GREY = (114, 114, 114)


class BoxBatches(BatchSource):
    """Pictures are mirrored but never turned: along and across a road are different classes."""

    def __init__(self, cache: SquareCache, examples: list[BoxExample], info: ModelInfo) -> None:
        self._cache = cache
        self._examples = examples
        self._info = info
        self.strata = [0] * len(examples)
        self.epoch_size = len(examples)
        # All batches have one shape, or a GPU would tune its kernels for each anew.
        self._most_boxes = max(len(example.truth(info.classes)) for example in examples)

    def load(self, positions: list[int], rng: np.random.Generator) -> Arrays:
        """Within a box, nothing is taught of the classes that are "ignored" for it."""
        classes = self._info.classes
        examples = [self._examples[position] for position in positions]
        places = (len(examples), self._most_boxes)
        batch = {
            "pictures": self._cache.read(examples),
            "boxes": np.zeros((*places, 4), np.float32),
            "classes": np.full(places, NO_OBJECT),
            "ignored": np.zeros((*places, len(classes)), bool),
            "known": np.array([example.known(classes) for example in examples]),
        }
        for row, example in enumerate(examples):
            scale_xy, shift_xy = _random_move(rng)
            batch["pictures"][row] = _moved(batch["pictures"][row], scale_xy, shift_xy)
            size_wh = np.array([example.width, example.height])
            for place, box in enumerate(example.truth(classes)):
                start, size = np.reshape(box.xywh_px, (2, 2)) / size_wh
                whole = np.sort(np.array([start, start + size]) * scale_xy + shift_xy, axis=0)
                visible = whole.clip(0, 1)
                batch["boxes"][row, place] = visible.ravel()
                if box.is_crowd or _area(visible) <= _LEAST_VISIBLE * _area(whole):
                    batch["ignored"][row, place, box.class_number] = True
                else:
                    batch["classes"][row, place] = box.class_number
        return batch

    def augmented(self, batch: Batch) -> Batch:
        pictures = augment.recolour(as_floats(batch["pictures"]))
        return batch | {"pictures": normalise(pictures, self._info.mean, self._info.std)}


def _random_move(rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A scale and a shift for x and y from 0 to 1."""
    scale_xy = np.array([rng.choice([-1.0, 1.0]), 1])
    middle_xy = np.full(2, 0.5)
    if rng.random() < _MOVED_SHARE:
        scale_xy *= _ZOOM ** rng.uniform(-1, 1)
        middle_xy += rng.uniform(-_SHIFT, _SHIFT, size=2)
    return scale_xy, middle_xy - scale_xy / 2


def _moved(square: np.ndarray, scale_xy: np.ndarray, shift_xy: np.ndarray) -> np.ndarray:
    side_px = len(square)
    # OpenCV counts from the middle of the first pixel, and boxes from its corner.
    shift_px = shift_xy * side_px + (scale_xy - 1) / 2
    matrix = np.column_stack([np.diag(scale_xy), shift_px])
    return cv2.warpAffine(
        square, matrix, (side_px, side_px), flags=cv2.INTER_CUBIC, borderValue=_GREY
    )


def _area(corners: np.ndarray) -> float:
    return float(np.prod(corners[1] - corners[0]))
