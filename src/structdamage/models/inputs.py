"""From pictures to a network's input, in the same way for training and for prediction."""

from collections.abc import Sequence
from functools import cache

import torch

from structdamage.models.hardware import memory_layout


def as_floats(pictures: torch.Tensor) -> torch.Tensor:
    """Bytes of shape (batch, height, width, 3) as floats of shape (batch, 3, height, width)."""
    return pictures.permute(0, 3, 1, 2).float()


def normalise(pictures: torch.Tensor, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
    """In place, from 0-255."""
    shift, scale = _in_levels(tuple(mean), tuple(std), pictures.device)
    return pictures.sub_(shift).div_(scale).contiguous(memory_format=memory_layout(pictures.device))


@cache
def _in_levels(
    mean: tuple[float, ...], std: tuple[float, ...], device: torch.device
) -> torch.Tensor:
    """Kept, since a copy to a GPU waits for all that it has yet to do."""
    return torch.tensor([mean, std], device=device)[:, :, None, None] * 255
