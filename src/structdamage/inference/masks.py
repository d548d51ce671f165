"""From a segmenter's logits to masks.

A *class number* is a model's output: 0 for background, then its classes in order. A *taxonomy
id* is what the masks of a dataset hold, and those that `predict` writes.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch.nn import functional

from structdamage.inference.cracks import FoundCrack, find_cracks
from structdamage.inference.tiles import logit_bands
from structdamage.models.info import ModelInfo
from structdamage.models.network import Predictor
from structdamage.taxonomy import BACKGROUND, IDS, is_a

_IMPOSSIBLE = -1e4  # as a logit


class Decision(NamedTuple):
    """For each pixel."""

    class_numbers: np.ndarray
    confidence: np.ndarray  # the calibrated probability of that class
    foreground: np.ndarray  # that of all classes but background


def fold_unknown(logits: torch.Tensor, known: torch.Tensor) -> torch.Tensor:
    """Count as background the classes that a picture's mask was not drawn for.

    Its "background" may hold them, so predicting them there must be neither right nor wrong.
    `logits` has the shape (batch, outputs, height, width), and `known` (batch, classes).
    """
    if logits.shape[1] == 2:  # a mask that was not drawn for the only class is never used
        return logits
    is_known_class = functional.pad(known, (1, 0), value=False)[:, :, None, None]
    background = logits.masked_fill(is_known_class, _IMPOSSIBLE).logsumexp(dim=1, keepdim=True)
    classes = logits.masked_fill(~is_known_class, _IMPOSSIBLE)[:, 1:]
    return torch.cat([background, classes], dim=1)


def decide(logits: torch.Tensor, info: ModelInfo, known: list[bool] | None = None) -> Decision:
    """For logits of shape (outputs, height, width). `known` is as in `fold_unknown`."""
    logits = logits / info.temperature
    if known:
        logits = fold_unknown(logits[None], torch.tensor([known], device=logits.device))[0]
    return Decision(*(each.cpu().numpy() for each in decide_on_device(logits, info.threshold)))


def decide_on_device(logits: torch.Tensor, threshold: float | None) -> tuple[torch.Tensor, ...]:
    """The fields of a `Decision`, for calibrated logits."""
    if len(logits) > 2:
        probabilities = logits.softmax(dim=0)
        confidence, chosen = probabilities.max(dim=0)
        return chosen.byte(), confidence, 1 - probabilities[0]
    foreground = (logits[1] - logits[0]).sigmoid()  # the same as a softmax, in a third of its time
    chosen = foreground > (threshold or 0.5)
    return chosen.byte(), torch.where(chosen, foreground, 1 - foreground), foreground


def decide_pixels(
    bands: Iterable[torch.Tensor], info: ModelInfo, known: list[bool] | None = None
) -> Decision:
    """For the logits of one picture, from the top down. It still has its specks."""
    decided = [decide(logits, info, known) for logits in bands]
    return Decision(*(np.concatenate(parts) for parts in zip(*decided)))


def without_specks(decision: Decision, info: ModelInfo) -> list[FoundCrack]:
    """Makes them background in `decision`, and returns the other cracks."""
    kept = []
    for crack in cracks_in(decision, info):
        if crack.confidence >= (info.least_confidence or 0):
            kept.append(crack)
        else:
            decision.class_numbers.flat[crack.places] = 0
            decision.confidence.flat[crack.places] = 1 - decision.foreground.flat[crack.places]
    return kept


def all_cracks(
    predictor: Predictor, pixels: np.ndarray, known: list[bool] | None = None
) -> list[FoundCrack]:
    """With the specks."""
    info = predictor.info
    return cracks_in(decide_pixels(logit_bands(predictor, pixels), info, known), info)


def cracks_in(decision: Decision, info: ModelInfo) -> list[FoundCrack]:
    mask = cv2.LUT(decision.class_numbers, taxonomy_ids(info.classes))
    return find_cracks(crack_pixels(mask), decision.foreground)


def predict_mask(predictor: Predictor, pixels: np.ndarray) -> np.ndarray:
    """The taxonomy id of each pixel."""
    decision = decide_pixels(logit_bands(predictor, pixels), predictor.info)
    without_specks(decision, predictor.info)
    return cv2.LUT(decision.class_numbers, taxonomy_ids(predictor.info.classes))


def taxonomy_ids(classes: Sequence[str]) -> np.ndarray:
    """A table from class numbers to taxonomy ids. Any other byte becomes background."""
    table = np.full(256, BACKGROUND, np.uint8)
    table[1 : len(classes) + 1] = [IDS[name] for name in classes]
    return table


def is_crack(name: str) -> bool:
    return is_a(IDS[name], IDS["crack"])


def crack_pixels(mask: np.ndarray) -> np.ndarray:
    """1 for every kind of crack together, since one crack may change its kind along the way."""
    table = np.zeros(256, np.uint8)
    table[: len(IDS)] = [is_crack(name) for name in IDS]
    return cv2.LUT(mask, table)
