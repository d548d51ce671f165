"""From a detector's proposals to one box for each object."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torchvision.ops import box_iou, nms

from structdamage.imaging.turns import Size
from structdamage.models.info import ModelInfo
from structdamage.taxonomy import CLASSES, IDS

MOST_BOXES = 100  # in a picture, as COCO counts them
USUAL_CONFIDENCE = 0.3  # for a model that had no validation rows
_FAINTEST = 0.005
_MOST_PROPOSALS = 1500
_SAME_OBJECT_IOU = 0.45


class Detection(NamedTuple):
    label: str
    confidence: float
    xywh_px: tuple[float, ...]


def detections(proposals: torch.Tensor, *, info: ModelInfo, size_wh: Size) -> list[Detection]:
    """The surest first, down to the faintest. `proposals` are a detector's, for one picture."""
    corners, scores, numbers = best_boxes(proposals, info.classes)
    corners_px = corners.numpy() * np.tile(size_wh, 2)
    boxes_px = np.hstack([corners_px[:, :2], corners_px[:, 2:] - corners_px[:, :2]])
    return [
        Detection(label=info.classes[number], confidence=score, xywh_px=tuple(box))
        for number, score, box in zip(numbers.tolist(), scores.tolist(), boxes_px.tolist())
    ]


def best_boxes(proposals: torch.Tensor, classes: Sequence[str]) -> tuple[torch.Tensor, ...]:
    """Their corners from 0 to 1, their scores and their class numbers. ONNX exports this too."""
    all_scores = proposals[:, 4:].sigmoid().flatten()
    scores, places = all_scores.topk(min(_MOST_PROPOSALS, len(all_scores)))
    corners = proposals[places // len(classes), :4].clamp(0, 1)
    numbers = places % len(classes)
    scores = scores * (corners[:, 2:] - corners[:, :2]).amin(dim=1).gt(0)

    # Each family lies in a square of its own, so that it displaces no box of another.
    offsets = 2 * torch.tensor(_families(classes))[numbers, None]
    kept = nms(corners + offsets, scores, _SAME_OBJECT_IOU)
    kept = kept[(scores[kept] > _FAINTEST) & (torch.ones_like(kept).cumsum(dim=0) <= MOST_BOXES)]
    # The proposals that a box displaces err in different ways, so their mean is nearer the truth.
    overlaps = box_iou(corners[kept], corners)
    agree = (overlaps > _SAME_OBJECT_IOU) & (numbers[kept, None] == numbers)
    votes = torch.where(agree, overlaps * scores**2, 0)
    voted = votes @ corners / votes.sum(dim=1, keepdim=True)
    # Which can move two boxes of one object onto each other
    distinct = nms(voted + offsets[kept], scores[kept], _SAME_OBJECT_IOU)
    return voted[distinct], scores[kept][distinct], numbers[kept][distinct]


def reported(found: Sequence[Detection], info: ModelInfo) -> list[Detection]:
    return [each for each in found if each.confidence >= least_confidence(info)]


def least_confidence(info: ModelInfo) -> float:
    return USUAL_CONFIDENCE if info.least_confidence is None else info.least_confidence


def _families(classes: Sequence[str]) -> list[int]:
    """One object must not be reported both as a crack and as a kind of crack."""
    parents = [CLASSES[IDS[name]].parent for name in classes]
    return [
        IDS[str(parent) if parent in classes else name] for name, parent in zip(classes, parents)
    ]
