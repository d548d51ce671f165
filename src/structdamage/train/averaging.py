"""A running mean of a model's weights, which is what a run validates and keeps.

The weights of a single step are noisy while the learning rate is high, so their scores would stop
a run too early and keep a lucky step.
"""

from copy import deepcopy

import torch

_SLOWEST_RATE = 1e-3


class Average:
    def __init__(self, model: torch.nn.Module) -> None:
        self.module = deepcopy(model).requires_grad_(False)
        # Listed once: walking the layers at each step would keep a GPU waiting.
        self._means = _floats(self.module)
        self._current = _floats(model)

    @torch.no_grad()
    def update(self, step: int) -> None:
        """The mean spans about the last tenth of the steps so far."""
        rate = max(_SLOWEST_RATE, 10 / (10 + step))
        torch._foreach_lerp_(self._means, self._current, rate)


def _floats(module: torch.nn.Module) -> list[torch.Tensor]:
    tensors = [*module.parameters(), *module.buffers()]
    return [tensor for tensor in tensors if tensor.is_floating_point()]
