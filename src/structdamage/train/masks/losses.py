"""Segmentation losses.

Each takes log-probabilities and one-hot truth, of shape (batch, outputs, height, width), and 1
for the pixels that count, of shape (batch, 1, height, width).
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from structdamage.errors import UserError, suggest
from structdamage.inference.masks import fold_unknown
from structdamage.train.masks.crops import SOMEWHERE

_PIXEL_AXES = (0, 2, 3)
_SKELETON_ROUNDS = 10
_STRONGEST_PX = 128  # about a short crack
_NO_LEAD = -30.0


class _Overlap(NamedTuple):
    """Soft areas, for each class."""

    shared: Tensor
    total: Tensor  # predicted plus true


def cross_entropy(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    return -(log_p * truth).sum() / valid.sum().clamp(min=1)


def focal(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Lin et al. 2017, with gamma 2."""
    return cross_entropy(log_p * (1 - log_p.exp()) ** 2, truth, valid)


def _overlap(log_p: Tensor, truth: Tensor, valid: Tensor) -> _Overlap:
    predicted = log_p.exp() * valid
    return _Overlap(
        shared=(predicted * truth).sum(_PIXEL_AXES), total=(predicted + truth).sum(_PIXEL_AXES)
    )


def dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """The mean over the classes but background."""
    shared, total = _overlap(log_p[:, 1:], truth[:, 1:], valid)
    return 1 - ((2 * shared + 1) / (total + 1)).mean()


def iou(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """The mean over the classes but background."""
    shared, total = _overlap(log_p[:, 1:], truth[:, 1:], valid)
    return 1 - ((shared + 1) / (total - shared + 1)).mean()


def generalised_dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Sudre et al. 2017. An absent class gets the largest weight of those present."""
    shared, total = _overlap(log_p, truth, valid)
    volume = truth.sum(_PIXEL_AXES)
    weight = torch.where(volume > 0, volume.clamp(min=1) ** -2, 0)
    weight = torch.where(volume > 0, weight, weight.max())
    return 1 - 2 * (weight * shared).sum() / (weight * total).sum().clamp(min=1e-30)


def _eroded(mask: Tensor) -> Tensor:
    across = functional.max_pool2d(-mask, kernel_size=(1, 3), stride=1, padding=(0, 1))
    down = functional.max_pool2d(-mask, kernel_size=(3, 1), stride=1, padding=(1, 0))
    return -torch.maximum(across, down)


def _dilated(mask: Tensor) -> Tensor:
    return functional.max_pool2d(mask, kernel_size=3, stride=1, padding=1)


def _soft_skeleton(mask: Tensor) -> Tensor:
    skeleton = torch.zeros_like(mask)
    for _ in range(_SKELETON_ROUNDS + 1):
        thinner = _eroded(mask)
        ridge = (mask - _dilated(thinner)).relu()
        skeleton = skeleton + (ridge - skeleton * ridge).relu()
        mask = thinner
    return skeleton


def cl_dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Shit et al. 2021, on all the classes but background together."""
    predicted = (1 - log_p[:, :1].exp()) * valid
    drawn = truth[:, 1:].sum(dim=1, keepdim=True)
    predicted_line = _soft_skeleton(predicted)
    drawn_line = _soft_skeleton(drawn)
    precision = ((predicted_line * drawn).sum() + 1) / (predicted_line.sum() + 1)
    recall = ((drawn_line * predicted).sum() + 1) / (drawn_line.sum() + 1)
    return 1 - 2 * precision * recall / (precision + recall)


LOSSES = {
    "ce": cross_entropy,
    "dice": dice,
    "gdice": generalised_dice,
    "focal": focal,
    "iou": iou,
    "cldice": cl_dice,
}


@cache
def loss_named(joined_names: str) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """The mean of losses joined by +, as a function of logits, class numbers and known classes."""
    names = [name.strip().lower() for name in joined_names.split("+")]
    for name in names:
        if name not in LOSSES:
            raise UserError(f"There is no loss {name!r}. {suggest(name, LOSSES)}")

    def loss(logits: Tensor, class_numbers: Tensor, known: Tensor) -> Tensor:
        log_p = fold_unknown(logits.float(), known).log_softmax(dim=1)
        outputs = torch.arange(logits.shape[1], device=class_numbers.device)
        truth = (class_numbers[:, None] == outputs[:, None, None]).float()
        valid = (class_numbers[:, None] < SOMEWHERE).float()
        return torch.stack([LOSSES[name](log_p, truth, valid) for name in names]).mean()

    return loss


def strongest_leads(logits: Tensor, *, known: Tensor, where: Tensor) -> Tensor:
    """For each crop, the mean log odds of damage over its most suspect pixels `where` is true."""
    logits = fold_unknown(logits.float(), known)
    leads = logits[:, 1:].logsumexp(dim=1) - logits[:, 0]
    strongest, places = leads.where(where, _NO_LEAD).flatten(1).topk(_STRONGEST_PX, sorted=False)
    counts = where.flatten(1).gather(1, places)  # a small box has fewer pixels
    return (strongest * counts).sum(dim=1) / counts.sum(dim=1).clamp(min=1)


def picture_loss(logits: Tensor, class_numbers: Tensor, known: Tensor, is_sound: Tensor) -> Tensor:
    """For the crops without a mask: is damage seen in those that have some, and only in those?

    A loss over all pixels hardly notices the few that raise a false alarm.
    """
    is_somewhere = class_numbers == SOMEWHERE
    is_damaged = is_somewhere.flatten(1).any(dim=1)
    where = is_somewhere | (is_sound[:, None, None] & (class_numbers == 0))
    leads = strongest_leads(logits, known=known, where=where)
    losses = functional.binary_cross_entropy_with_logits(
        leads, is_damaged.float(), reduction="none"
    )
    return (losses * (is_damaged | is_sound)).mean()
