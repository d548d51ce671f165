"""Run a network on pictures: squares for a classifier, blended tiles for a segmenter."""

import math
from collections.abc import Iterator

import numpy as np
import torch

from structdamage.models.architectures import load
from structdamage.models.checkpoint import Checkpoint, ModelInfo
from structdamage.models.hardware import processes
from structdamage.train.augment import channels_last, normalise
from structdamage.train.losses import fold_unknown

TILE, OVERLAP = 640, 96
_STRIDE = 32  # sides must be multiples of this


class Predictor:
    def __init__(self, module: torch.nn.Module, info: ModelInfo) -> None:
        self.info, self.device = info, processes().device
        self.module = module.to(self.device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> "Predictor":
        return cls(load(checkpoint), checkpoint.info)

    @torch.no_grad()
    def logits(self, pictures: torch.Tensor) -> torch.Tensor:
        """Of bytes in the shape (batch, height, width, 3)."""
        inputs = normalise(channels_last(pictures.to(self.device)), self.info.mean, self.info.std)
        return self.module(inputs).float()

    def bands(self, pixels: np.ndarray) -> Iterator[tuple[slice, torch.Tensor]]:
        """A segmenter's logits from the top down. Only one row of tiles is held at a time."""
        height, width = pixels.shape[:2]
        (tops, tall), (lefts, wide), carried = _tiling(height), _tiling(width), None
        for top, next_top in zip(tops, [*tops[1:], height]):
            # The last channel sums the weights.
            band = torch.zeros(len(self.info.classes) + 2, tall, width, device=self.device)
            if carried is not None:
                band[:, : carried.shape[1]] = carried
            for left in lefts:
                logits = self._tile(pixels[top : top + tall, left : left + wide])
                weight = torch.outer(*(_ramp(side) for side in logits.shape[1:])).to(self.device)
                band[:-1, :, left : left + wide] += logits * weight
                band[-1, :, left : left + wide] += weight
            done, carried = band[:, : next_top - top], band[:, next_top - top :]
            yield slice(top, next_top), done[:-1] / done[-1]

    def _tile(self, pixels: np.ndarray) -> torch.Tensor:
        height, width = pixels.shape[:2]
        padded = np.pad(pixels, [(0, -height % _STRIDE), (0, -width % _STRIDE), (0, 0)], "reflect")
        return self.logits(torch.from_numpy(padded)[None])[0, :, :height, :width]

    def decide(
        self, logits: torch.Tensor, known: list[bool] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's class number, and the calibrated probability of that class."""
        logits = logits / self.info.temperature
        if known:
            logits = fold_unknown(logits[None], torch.tensor([known], device=self.device))[0]
        probabilities = logits.softmax(0)
        if self.info.threshold is None:
            confidence, chosen = probabilities.max(0)
        else:
            chosen = probabilities[1] > self.info.threshold
            confidence = torch.where(chosen, probabilities[1], probabilities[0])
        return chosen.byte().cpu().numpy(), confidence.cpu().numpy()

    def segment(self, pixels: np.ndarray) -> np.ndarray:
        return np.concatenate([self.decide(logits)[0] for _, logits in self.bands(pixels)])


def _tiling(length: int) -> tuple[list[int], int]:
    """The starts and the side of the fewest and smallest tiles that overlap by `OVERLAP`."""
    count = max(1, math.ceil((length - OVERLAP) / (TILE - OVERLAP)))
    side = min(length, math.ceil((length + (count - 1) * OVERLAP) / count / _STRIDE) * _STRIDE)
    return np.linspace(0, length - side, count).round().astype(int).tolist(), side


def _ramp(length: int) -> torch.Tensor:
    """A tile counts least at its edges, where it sees least around a pixel."""
    position = torch.arange(length) + 0.5
    return (torch.minimum(position, length - position) / OVERLAP).clamp(max=1) ** 2
