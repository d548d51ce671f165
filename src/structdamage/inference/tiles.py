"""Run a segmenter on a picture of any size, in overlapping tiles that are blended."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch

from structdamage.ahead import in_batches
from structdamage.models.network import Predictor

TILE_PX = 1024
OVERLAP_PX = 64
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
    if len(down.starts) == len(across.starts) == 1:
        yield _tile_logits(predictor, [pixels])[0]
        return
    outputs = len(predictor.info.classes) + 1
    batch_size = predictor.batch_size(down.side_px * across.side_px)
    row_weights = _weights(down, height, predictor.device)
    column_weights = _weights(across, width, predictor.device)
    overlap = None  # the sums for the rows that this row of tiles shares with the one above
    for top, next_top, row_weight in zip(down.starts, [*down.starts[1:], height], row_weights):
        band = pixels[top : top + down.side_px]
        sums = torch.zeros(outputs, down.side_px, width, device=predictor.device)
        for batch in in_batches(zip(across.starts, column_weights), batch_size):
            tiles = [band[:, left : left + across.side_px] for left, _ in batch]
            for (left, weight), logits in zip(batch, _tile_logits(predictor, tiles)):
                sums[:, :, left : left + across.side_px].addcmul_(logits, weight)
        sums *= row_weight[:, None]
        if overlap is not None:
            sums[:, : overlap.shape[1]] += overlap
        overlap = sums[:, next_top - top :]
        yield sums[:, : next_top - top]


def _tile_logits(predictor: Predictor, tiles: list[np.ndarray]) -> torch.Tensor:
    height, width = tiles[0].shape[:2]
    padding = [(0, 0), (0, -height % STRIDE_PX), (0, -width % STRIDE_PX), (0, 0)]
    padded = np.pad(np.stack(tiles), padding, mode="reflect")
    return predictor.logits(torch.from_numpy(padded))[:, :, :height, :width]


def _weights(tiling: _Tiling, length_px: int, device: torch.device) -> list[torch.Tensor]:
    """Of each tile along one axis. In every place, they add up to 1."""
    ramp = _ramp(tiling.side_px).to(device)
    windows = [slice(start, start + tiling.side_px) for start in tiling.starts]
    totals = torch.zeros(length_px, device=device)
    for window in windows:
        totals[window] += ramp
    return [ramp / totals[window] for window in windows]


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
