"""Augmentation of whole batches, on the device that trains.

But for `flip`, all take and give floats from 0 to 255 of shape (batch, 3, height, width).
"""

import math
from functools import cache

import torch
from torch.nn import functional

_LUMA = (0.299, 0.587, 0.114)
_MAX_ROTATION = math.radians(70)
# The bits of a turn's number
_UPSIDE_DOWN, _MIRRORED, _TRANSPOSED = 1, 2, 4


@cache
def _luma(device: torch.device) -> torch.Tensor:
    """Kept, since a copy to a GPU waits for all that it has yet to do."""
    return torch.tensor(_LUMA, device=device)


def _uniform(
    pictures: torch.Tensor, low: float, high: float, shape: tuple[int, ...] = ()
) -> torch.Tensor:
    """Random values of this shape for each picture."""
    return torch.rand(len(pictures), *shape, device=pictures.device) * (high - low) + low


def flip(batch: torch.Tensor, *, may_turn: bool) -> torch.Tensor:
    """Mirrors and, if allowed, quarter turns of squares of shape (batch, side, side, channels)."""
    flipped = torch.empty_like(batch)
    turn_count = 8 if may_turn else 4
    first_turn = int(torch.randint(turn_count, ()))
    # A batch is in random order, so each turn can take every eighth picture.
    for first in range(min(turn_count, len(batch))):
        turn = (first_turn + first) % turn_count
        flipped[first::turn_count] = _turned(batch[first::turn_count], turn)
    return flipped


def _turned(squares: torch.Tensor, turn: int) -> torch.Tensor:
    if turn & _TRANSPOSED:
        squares = squares.transpose(1, 2)
    axes = []
    if turn & _UPSIDE_DOWN:
        axes.append(1)
    if turn & _MIRRORED:
        axes.append(2)
    return squares.flip(axes)


def warp(batch: torch.Tensor) -> torch.Tensor:
    """The paper's rotation by up to 70 degrees, crop and perspective, in one resampling, in place.

    Only half the pictures: resampling smooths texture, which tells one surface from another.
    """
    pictures = batch[: len(batch) // 2]
    count, _, height, width = pictures.shape
    y, x = torch.meshgrid(
        torch.linspace(-1, 1, height, device=pictures.device),
        torch.linspace(-1, 1, width, device=pictures.device),
        indexing="ij",
    )
    points = _random_homographies(pictures) @ torch.stack([x, y, torch.ones_like(x)]).view(3, -1)
    projected = points[:, :2] / points[:, 2:]
    grid = projected.view(count, 2, height, width).permute(0, 2, 3, 1)
    batch[:count] = functional.grid_sample(
        pictures, grid, padding_mode="reflection", align_corners=True
    )
    return batch


def _random_homographies(pictures: torch.Tensor) -> torch.Tensor:
    """One for each picture, on coordinates from -1 to 1."""
    angle = _uniform(pictures, -_MAX_ROTATION, _MAX_ROTATION)
    zoom = _uniform(pictures, 0.7, 1.0, shape=(1,))
    shift = _uniform(pictures, -1, 1, shape=(2,)) * (1 - zoom)
    perspective = _uniform(pictures, -0.1, 0.1, shape=(2,))
    rotation = torch.stack([angle.cos(), -angle.sin(), angle.sin(), angle.cos()], dim=1)

    matrices = pictures.new_ones(len(pictures), 3, 3)
    matrices[:, :2, :2] = rotation.view(-1, 2, 2) * zoom[:, None]
    matrices[:, :2, 2] = shift
    matrices[:, 2, :2] = perspective
    return matrices


def recolour(pictures: torch.Tensor) -> torch.Tensor:
    """Brightness, contrast, saturation and hue, as one colour matrix for each picture."""
    hue = _uniform(pictures, -0.2, 0.2, shape=(1, 1))
    saturation = _uniform(pictures, 0.7, 1.3, shape=(1, 1))
    brightness = _uniform(pictures, 0.75, 1.25, shape=(1, 1))
    contrast = _uniform(pictures, 0.75, 1.25, shape=(1, 1))

    identity = torch.eye(3, device=pictures.device)
    to_grey = _luma(pictures.device).expand(3, 3)
    around_grey = (identity.roll(1, dims=0) - identity.roll(-1, dims=0)) / math.sqrt(3)
    hue_rotation = hue.cos() * identity + hue.sin() * around_grey
    matrix = to_grey + saturation * hue_rotation @ (identity - to_grey)

    mean_level = pictures[..., ::8, ::8].mean(dim=(1, 2, 3))[:, None, None]
    offset = brightness * (1 - contrast) * mean_level
    recoloured = torch.baddbmm(offset, brightness * contrast * matrix, pictures.flatten(2))
    return recoloured.clamp_(0, 255).view(pictures.shape)


def blur(pictures: torch.Tensor) -> torch.Tensor:
    """A Gaussian blur of every fifth picture, in place."""
    sigma_px = 0.3 + float(torch.rand(()))
    offsets_px = torch.arange(-2.0, 3, device=pictures.device)
    profile = torch.exp(-0.5 * (offsets_px / sigma_px) ** 2)
    kernel = profile[:, None] * profile / profile.sum() ** 2
    padded = functional.pad(pictures[::5], (2, 2, 2, 2), mode="reflect")
    pictures[::5] = functional.conv2d(padded, kernel.expand(3, 1, 5, 5), groups=3)
    return pictures
