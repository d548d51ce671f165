"""Our detector: every cell of one fine grid proposes a box, and a score for each class.

Cracks are long and thin. Detectors that give large objects a coarse grid have no cell within such
a box, so this one keeps a single fine grid, and gathers context along rows and columns.
"""

import math
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

CELL_PX = 8
_STRIDES = (8, 16, 32)  # of the backbone's layers that are used
_CHANNELS = 96
_STRIP = 9  # cells
_USUAL_REACH = 5  # from a cell to an edge of its box, in cells
_FIRST_SCORE = 0.01


class BoxNet(nn.Module):
    def __init__(self, backbone: str, *, class_count: int, pretrained: bool) -> None:
        super().__init__()
        with torch.device("meta"):
            outline: Any = timm.create_model(backbone, features_only=True)
        strides = outline.feature_info.reduction()
        features: Any = timm.create_model(
            backbone,
            pretrained=pretrained,
            features_only=True,
            out_indices=[strides.index(stride) for stride in _STRIDES],
        )
        self.backbone = features
        widths = features.feature_info.channels()
        self.narrowing = nn.ModuleList(_layer(width, kernel=1) for width in widths)
        self.context = nn.ModuleList(_Strips() for _ in _STRIDES[1:])
        self.shared = _layer(_CHANNELS, kernel=3)
        self.for_classes = _layer(_CHANNELS, kernel=3)
        self.for_edges = _layer(_CHANNELS, kernel=3)
        self.classes = _output(class_count, bias=math.log(_FIRST_SCORE))
        self.edges = _output(4, bias=math.log(_USUAL_REACH))

    def forward(self, pictures: Tensor) -> Tensor:
        """(batch, cells, 4 + classes): left, top, right and bottom from 0 to 1, and then logits."""
        layers = [narrow(layer) for narrow, layer in zip(self.narrowing, self.backbone(pictures))]
        features = layers.pop()
        for context in self.context:
            finer = layers.pop()
            features = finer + functional.interpolate(context(features), size=finer.shape[2:])
        features = self.shared(features)
        logits = self.classes(self.for_classes(features)).float()
        log_reach = self.edges(self.for_edges(features)).float()

        # From -1 on, since the nearest cell may lie beside a thin box.
        reach = log_reach.clamp(max=6).exp() - 1
        side = reach.shape[-1]
        middles = cell_middles(side, device=reach.device)
        reach = reach.flatten(2).transpose(1, 2) / side
        corners = [middles - reach[..., :2], middles + reach[..., 2:]]
        return torch.cat([*corners, logits.flatten(2).transpose(1, 2)], dim=2)


def cell_middles(side: int, *, device: torch.device) -> Tensor:
    """(cells, 2): x and y from 0 to 1, row by row, for a grid of `side` cells each way."""
    steps = (torch.arange(side, device=device) + 0.5) / side
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), dim=2).flatten(0, 1)


class _Strips(nn.Module):
    """Lets a cell see where the crack that it lies on ends."""

    def __init__(self) -> None:
        super().__init__()
        self.across = _layer(_CHANNELS, kernel=(1, _STRIP))
        self.down = _layer(_CHANNELS, kernel=(_STRIP, 1))
        self.around = _layer(_CHANNELS, kernel=3)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.around(features + self.across(features) + self.down(features))


def _layer(inputs: int, *, kernel: int | tuple[int, int]) -> nn.Module:
    height, width = (kernel, kernel) if isinstance(kernel, int) else kernel
    padding = (height // 2, width // 2)
    convolution = nn.Conv2d(inputs, _CHANNELS, kernel, padding=padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(_CHANNELS), nn.ReLU(inplace=True))


def _output(count: int, *, bias: float) -> nn.Module:
    layer = nn.Conv2d(_CHANNELS, count, kernel_size=1)
    nn.init.normal_(layer.weight, std=0.01)
    assert layer.bias is not None
    nn.init.constant_(layer.bias, bias)
    return layer
