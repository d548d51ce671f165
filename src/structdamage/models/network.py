"""A trained network, ready to run on pictures."""

from contextlib import nullcontext

import torch
from torch.utils.flop_counter import FlopCounterMode

from structdamage.models.hardware import on_device, processes, reduced_precision
from structdamage.models.info import ModelInfo
from structdamage.models.inputs import as_floats, normalise

_CPU_BATCH_PX = 8 * 224**2
_GPU_BATCH_PX = 128 * 224**2


class Predictor:
    """A network on this process's device, with its description."""

    def __init__(self, module: torch.nn.Module, info: ModelInfo, *, is_exact: bool = False) -> None:
        """Unless it `is_exact`, it runs at the precision that it was trained at."""
        self._is_exact = is_exact
        self.info = info
        self.device = processes().device
        self.module = on_device(module, self.device).eval()

    def inputs(self, pictures: torch.Tensor) -> torch.Tensor:
        """What the network takes, for bytes in the shape (batch, height, width, 3)."""
        return normalise(as_floats(pictures.to(self.device)), self.info.mean, self.info.std)

    @torch.no_grad()
    def logits(self, pictures: torch.Tensor) -> torch.Tensor:
        with nullcontext() if self._is_exact else reduced_precision():
            return self.module(self.inputs(pictures)).float()

    def batch_size(self, picture_area_px: int) -> int:
        """For pictures of this size. A processor is fastest while a batch stays in its caches."""
        batch_px = _CPU_BATCH_PX if self.device.type == "cpu" else _GPU_BATCH_PX
        return max(1, batch_px // picture_area_px)

    def parameter_count(self) -> int:
        return sum(parameter.numel() for parameter in self.module.parameters())

    def flops_per_input(self) -> int:
        """For one square of the size that it was trained on."""
        side_px = self.info.image_size
        with FlopCounterMode(display=False) as counter:
            self.logits(torch.zeros(1, side_px, side_px, 3))
        return counter.get_total_flops()
