"""Augmentation of whole batches, on the device that trains."""

import math
from collections.abc import Sequence

import torch
from torch.nn import functional

_LUMA = (0.299, 0.587, 0.114)
_MAX_ROTATION = math.radians(70)


def channels_last(pictures: torch.Tensor) -> torch.Tensor:
    """Bytes of shape (batch, height, width, 3) as floats of shape (batch, 3, height, width)."""
    return pictures.permute(0, 3, 1, 2).float()


def normalise(pictures: torch.Tensor, mean: Sequence[float], std: Sequence[float]) -> torch.Tensor:
    """In place, from 0-255."""
    shift, scale = (pictures.new_tensor(values)[:, None, None] * 255 for values in (mean, std))
    return pictures.sub_(shift).div_(scale).contiguous(memory_format=torch.channels_last)


def _uniform(like: torch.Tensor, low: float, high: float, *shape: int) -> torch.Tensor:
    return torch.rand(len(like), *shape, device=like.device) * (high - low) + low


def flip(batch: torch.Tensor, transpose: bool) -> torch.Tensor:
    """Mirrors and, if allowed, quarter turns of squares of shape (batch, side, side, channels)."""
    turned = torch.empty_like(batch)
    # A batch is in random order, so each turn can take every eighth picture.
    kinds = 8 if transpose else 4
    start = int(torch.randint(kinds, ()))
    for first in range(min(kinds, len(batch))):
        turn, part = (start + first) % kinds, batch[first::kinds]
        part = part.transpose(1, 2) if turn & 4 else part
        turned[first::kinds] = part.flip([axis for axis in (1, 2) if turn & axis])
    return turned


def warp(batch: torch.Tensor) -> torch.Tensor:
    """The paper's rotation by up to 70 degrees, crop and perspective, in one resampling, in place.

    Only half the pictures: resampling smooths texture, which tells one surface from another.
    """
    count, _, height, width = (pictures := batch[: len(batch) // 2]).shape
    angle = _uniform(pictures, -_MAX_ROTATION, _MAX_ROTATION)
    zoom = _uniform(pictures, 0.7, 1.0, 1)
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], 1).view(-1, 2, 2)
    matrix = pictures.new_ones(count, 3, 3)
    matrix[:, :2, :2] = rotation * zoom[:, None]
    matrix[:, :2, 2] = _uniform(pictures, -1, 1, 2) * (1 - zoom)
    matrix[:, 2, :2] = _uniform(pictures, -0.1, 0.1, 2)
    y, x = torch.meshgrid(
        *(torch.linspace(-1, 1, n, device=pictures.device) for n in (height, width)), indexing="ij"
    )
    points = matrix @ torch.stack([x, y, torch.ones_like(x)]).view(3, -1)
    grid = (points[:, :2] / points[:, 2:]).view(count, 2, height, width).permute(0, 2, 3, 1)
    batch[:count] = functional.grid_sample(
        pictures, grid, padding_mode="reflection", align_corners=True
    )
    return batch


def recolour(pictures: torch.Tensor) -> torch.Tensor:
    """Brightness, contrast, saturation and hue, as one colour matrix for each picture."""
    identity, luma = torch.eye(3, device=pictures.device), pictures.new_tensor(_LUMA).expand(3, 3)
    around_grey = (identity.roll(1, 0) - identity.roll(-1, 0)) / math.sqrt(3)
    hue, saturation = _uniform(pictures, -0.2, 0.2, 1, 1), _uniform(pictures, 0.7, 1.3, 1, 1)
    brightness, contrast = (
        _uniform(pictures, 0.75, 1.25, 1, 1),
        _uniform(pictures, 0.75, 1.25, 1, 1),
    )
    matrix = luma + saturation * (hue.cos() * identity + hue.sin() * around_grey) @ (
        identity - luma
    )
    level = pictures[..., ::8, ::8].mean((1, 2, 3))[:, None, None]
    flat = torch.baddbmm(
        brightness * (1 - contrast) * level, brightness * contrast * matrix, pictures.flatten(2)
    )
    return flat.clamp_(0, 255).view(pictures.shape)


def blur(pictures: torch.Tensor) -> torch.Tensor:
    """A Gaussian blur of every fifth picture, in place."""
    part, sigma = pictures[::5], 0.3 + float(torch.rand(()))
    line = torch.exp(-0.5 * (torch.arange(-2.0, 3, device=part.device) / sigma) ** 2)
    kernel = (line[:, None] * line / line.sum() ** 2).expand(3, 1, 5, 5)
    pictures[::5] = functional.conv2d(functional.pad(part, [2] * 4, "reflect"), kernel, groups=3)
    return pictures
