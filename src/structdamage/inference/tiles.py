"""Run a segmenter on a picture of any size, in overlapping tiles that are blended."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from structdamage.models.network import Predictor

TILE_PX = 640
OVERLAP_PX = 96
STRIDE_PX = 32  # a segmenter takes only sides that are multiples of this


class _Tiling(NamedTuple):
    """Along one axis."""

    starts: list[int]
    side_px: int


def logit_bands(predictor: Predictor, pixels: np.ndarray) -> Iterator[torch.Tensor]:
    """Logits of shape (outputs, rows, width), from the top down.

    Only one row of tiles is held at a time.
    """
    height, width = pixels.shape[:2]
    down = _tiling(height)
    across = _tiling(width)
    outputs = len(predictor.info.classes) + 1
    overlap = None  # the sums for the rows that this row of tiles shares with the one above
    for top, next_top in zip(down.starts, [*down.starts[1:], height]):
        # The channel after the outputs sums the weights.
        sums = torch.zeros(outputs + 1, down.side_px, width, device=predictor.device)
        if overlap is not None:
            sums[:, : overlap.shape[1]] = overlap
        for left in across.starts:
            columns = slice(left, left + across.side_px)
            logits = _tile_logits(predictor, pixels[top : top + down.side_px, columns])
            weight = torch.outer(_ramp(logits.shape[1]), _ramp(logits.shape[2])).to(sums.device)
            sums[:-1, :, columns] += logits * weight
            sums[-1, :, columns] += weight
        finished = sums[:, : next_top - top]
        overlap = sums[:, next_top - top :]
        yield finished[:-1] / finished[-1]


def _tile_logits(predictor: Predictor, pixels: np.ndarray) -> torch.Tensor:
    height, width = pixels.shape[:2]
    padding = [(0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0)]
    padded = np.pad(pixels, padding, mode="reflect")
    return predictor.logits(torch.from_numpy(padded)[None])[0, :, :height, :width]


def _tiling(length_px: int) -> _Tiling:
    """The fewest and smallest tiles that overlap by `OVERLAP_PX`."""
    count = max(1, math.ceil((length_px - OVERLAP_PX) / (TILE_PX - OVERLAP_PX)))
    needed_px = (length_px + (count - 1) * OVERLAP_PX) / count
    side_px = min(length_px, math.ceil(needed_px / STRIDE_PX) * STRIDE_PX)
    starts = np.linspace(0, length_px - side_px, count).round().astype(int)
    return _Tiling(starts.tolist(), side_px)


def _ramp(length_px: int) -> torch.Tensor:
    """A tile counts least at its edges, where it sees least around a pixel."""
    position = torch.arange(length_px) + 0.5
    to_edge = torch.minimum(position, length_px - position)
    return (to_edge / OVERLAP_PX).clamp(max=1) ** 2
