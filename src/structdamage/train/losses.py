"""Segmentation losses. Each takes log-probabilities, one-hot truth and the pixels that count."""

from collections.abc import Callable

import torch
from torch.nn import functional

from structdamage.errors import UserError, suggest
from structdamage.taxonomy import IGNORE

Tensor = torch.Tensor
_PIXELS = (0, 2, 3)
_SKELETON_ROUNDS = 10
_IMPOSSIBLE = -1e4


def fold_unknown(logits: Tensor, known: Tensor) -> Tensor:
    """Count as background the classes that a picture's mask was not drawn for.

    Its "background" may hold them, so predicting them there must be neither right nor wrong.
    """
    if logits.shape[1] == 2:
        return logits
    known = functional.pad(known, (1, 0))[:, :, None, None]
    background = logits.masked_fill(known, _IMPOSSIBLE).logsumexp(1, keepdim=True)
    return torch.cat([background, logits.masked_fill(~known, _IMPOSSIBLE)[:, 1:]], 1)


def cross_entropy(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    return -(log_p * truth).sum() / valid.sum().clamp(min=1)


def focal(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Lin et al. 2017, with gamma 2."""
    return cross_entropy(log_p * (1 - log_p.exp()) ** 2, truth, valid)


def _overlaps(log_p: Tensor, truth: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    p = log_p.exp() * valid
    return (p * truth).sum(_PIXELS), (p + truth).sum(_PIXELS)


def dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    shared, total = _overlaps(log_p[:, 1:], truth[:, 1:], valid)
    return 1 - ((2 * shared + 1) / (total + 1)).mean()


def iou(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    shared, total = _overlaps(log_p[:, 1:], truth[:, 1:], valid)
    return 1 - ((shared + 1) / (total - shared + 1)).mean()


def generalised_dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Sudre et al. 2017. An absent class gets the largest weight of those present."""
    shared, total = _overlaps(log_p, truth, valid)
    volume = truth.sum(_PIXELS)
    weight = torch.where(volume > 0, volume.clamp(min=1) ** -2, 0)
    weight = torch.where(volume > 0, weight, weight.max())
    return 1 - 2 * (weight * shared).sum() / (weight * total).sum().clamp(min=1e-30)


def _soft_skeleton(x: Tensor) -> Tensor:
    def erode(x: Tensor) -> Tensor:
        across = functional.max_pool2d(-x, (1, 3), 1, (0, 1))
        return -torch.maximum(across, functional.max_pool2d(-x, (3, 1), 1, (1, 0)))

    skeleton = torch.zeros_like(x)
    for _ in range(_SKELETON_ROUNDS + 1):
        thinner = erode(x)
        ridge = (x - functional.max_pool2d(thinner, 3, 1, 1)).relu()
        skeleton, x = skeleton + (ridge - skeleton * ridge).relu(), thinner
    return skeleton


def cl_dice(log_p: Tensor, truth: Tensor, valid: Tensor) -> Tensor:
    """Shit et al. 2021, on all the classes but background together."""
    p, g = (1 - log_p[:, :1].exp()) * valid, truth[:, 1:].sum(1, keepdim=True)
    ours, theirs = _soft_skeleton(p), _soft_skeleton(g)
    precision, recall = (
        ((ours * g).sum() + 1) / (ours.sum() + 1),
        ((theirs * p).sum() + 1) / (theirs.sum() + 1),
    )
    return 1 - 2 * precision * recall / (precision + recall)


LOSSES = {
    "ce": cross_entropy,
    "dice": dice,
    "gdice": generalised_dice,
    "focal": focal,
    "iou": iou,
    "cldice": cl_dice,
}


def loss_named(names: str) -> Callable[[Tensor, Tensor, Tensor], Tensor]:
    """The mean of losses joined by +, as a function of logits, class numbers and known classes."""
    parts = [name.strip().lower() for name in names.split("+")]
    for name in set(parts) - LOSSES.keys():
        raise UserError(f"There is no loss {name!r}. {suggest(name, LOSSES)}")

    def loss(logits: Tensor, target: Tensor, known: Tensor) -> Tensor:
        log_p, target = fold_unknown(logits.float(), known).log_softmax(1), target[:, None]
        truth = (
            target == torch.arange(logits.shape[1], device=target.device)[:, None, None]
        ).float()
        return torch.stack(
            [LOSSES[name](log_p, truth, (target != IGNORE).float()) for name in parts]
        ).mean()

    return loss
