"""The loss of our detector. A cell answers for a box as far as it lies near that box's middle."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from structdamage.models.box_net import cell_middles
from structdamage.train.feed import Batch

_SPREAD = 0.2  # of a box's sides: the deviation of the bell around its middle
_LEAST_SPREAD_CELLS = 0.5
_FAINTEST_CLAIM = 0.05
_CELLS_PER_BOX = 12  # a larger box weighs no more than one of so many cells
_EDGE_WEIGHT = 2.0


def box_loss(proposals: Tensor, batch: Batch) -> Tensor:
    """A score should say how well the cell's box fits, so that the best one comes first."""
    corners, logits = proposals[..., :4], proposals[..., 4:]
    side = math.isqrt(proposals.shape[1])
    middles = cell_middles(side, device=proposals.device)
    boxes = batch["boxes"]
    is_object = batch["classes"] >= 0

    claims = _claims(boxes, middles, side=side) * is_object[..., None]  # by picture, box and cell
    claim, owner = claims.max(dim=1)  # by picture and cell
    claim = claim * (claim > _FAINTEST_CLAIM)
    cells_of_box = torch.zeros_like(boxes[..., 0]).scatter_add(1, owner, claim)
    cells = cells_of_box.gather(1, owner).clamp(min=1)
    true_corners = boxes.gather(1, owner[..., None].expand(-1, -1, 4))
    iou, generalised_iou = _overlaps(corners, true_corners)
    of_edges = ((1 - generalised_iou) * claim / cells).sum() / is_object.sum().clamp(min=1)

    numbers = batch["classes"].gather(1, owner)
    is_own_class = numbers[..., None] == torch.arange(logits.shape[2], device=logits.device)
    is_claimed = is_own_class & (claim > 0)[..., None]
    # The root lets scores rise before the boxes fit.
    targets = (claim * iou.detach().sqrt())[..., None] * is_own_class
    weights = torch.where(is_claimed, (_CELLS_PER_BOX / cells).clamp(max=1)[..., None], 1)
    weights = weights * (is_claimed | _is_taught(batch, middles))
    # Li et al. 2020, the quality focal loss
    errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    errors = errors * (logits.sigmoid() - targets) ** 2
    of_scores = (errors * weights).sum() / (targets * weights).sum().clamp(min=1)
    return of_scores + _EDGE_WEIGHT * of_edges


def _claims(boxes: Tensor, middles: Tensor, *, side: int) -> Tensor:
    """A bell around the middle of each box, which is 1 in the nearest cell."""
    starts, ends = boxes[:, :, None, :2], boxes[:, :, None, 2:]
    spreads = ((ends - starts) * _SPREAD).clamp(min=_LEAST_SPREAD_CELLS / side)
    exponents = -0.5 * (((middles - (starts + ends) / 2) / spreads) ** 2).sum(dim=3)
    return (exponents - exponents.amax(dim=2, keepdim=True)).clamp(min=-20).exp()


def _is_taught(batch: Batch, middles: Tensor) -> Tensor:
    """By picture, cell and class: whether "no object" would be known to be true."""
    boxes = batch["boxes"][:, None]
    middles = middles[:, None]
    is_within = ((boxes[..., :2] <= middles) & (middles <= boxes[..., 2:])).all(dim=3)
    is_ignored = is_within.float() @ batch["ignored"].float() > 0
    return batch["known"][:, None] & ~is_ignored


def _overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """The IoU of pairs of boxes, and that of Rezatofighi et al. 2019."""

    def area(starts: Tensor, ends: Tensor) -> Tensor:
        sides = (ends - starts).clamp(min=0)
        return sides[..., 0] * sides[..., 1]

    starts, ends = first[..., :2], first[..., 2:]
    true_starts, true_ends = second[..., :2], second[..., 2:]
    shared = area(starts.maximum(true_starts), ends.minimum(true_ends))
    union = area(starts, ends) + area(true_starts, true_ends) - shared + 1e-9
    hull = area(starts.minimum(true_starts), ends.maximum(true_ends)) + 1e-9
    iou = shared / union
    return iou, iou - (hull - union) / hull
