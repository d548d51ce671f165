"""From pictures to a network's input, in the same way for training and for prediction."""

from collections.abc import Sequence

import torch

from structdamage.models.hardware import memory_layout


def as_floats(pictures: torch.Tensor) -> torch.Tensor:
    """Bytes of shape (batch, height, width, 3) as floats of shape (batch, 3, height, width)."""
    return pictures.permute(0, 3, 1, 2).float()


def normalise(pictures: torch.Tensor, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
    """In place, from 0-255."""
    shift = pictures.new_tensor(mean)[:, None, None] * 255
    scale = pictures.new_tensor(std)[:, None, None] * 255
    return pictures.sub_(shift).div_(scale).contiguous(memory_format=memory_layout(pictures.device))
