"""The decoders of the Pavementscapes baselines that no library has."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import timm
import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3PlusDecoder
from torch import nn
from torch.nn import functional

_WIDTH = 256
Features = list[torch.Tensor]  # the last is at stride 32, each before it twice as fine


def _resize(maps: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


class Fcn(nn.Module):
    """Long et al. 2015: scores at stride 32, refined by those of `skips` finer stages."""

    def __init__(self, channels: list[int], classes: int, skips: int) -> None:
        super().__init__()
        top = nn.Sequential(Conv2dReLU(channels[-1], _WIDTH, 3, 1), nn.Conv2d(_WIDTH, classes, 1))
        self.scores = nn.ModuleList(
            [top, *(nn.Conv2d(channels[-2 - n], classes, 1) for n in range(skips))]
        )

    def forward(self, features: Features) -> torch.Tensor:
        total, *finer = (score(maps) for score, maps in zip(self.scores, reversed(features)))
        for scores in finer:
            total = _resize(total, scores) + scores
        return total


class DeepLab(nn.Module):
    """The library's decoder, which its own model refuses to put on VGG for want of dilation."""

    def __init__(self, channels: list[int], classes: int) -> None:
        super().__init__()
        self.decoder = DeepLabV3PlusDecoder(channels[:-1], 4, _WIDTH, (6, 12, 18), 16, False, 0.1)
        self.scores = nn.Conv2d(_WIDTH, classes, 1)

    def forward(self, features: Features) -> torch.Tensor:
        return self.scores(self.decoder(features[:-1]))


class Attention(nn.Module):
    """A residual attention block on the features at stride 16."""

    rounds = 1

    def __init__(self, channels: list[int], classes: int) -> None:
        super().__init__()
        self.reduce = Conv2dReLU(channels[-2], _WIDTH, 3, 1)
        self.query, self.key, self.value = (nn.Linear(_WIDTH, n) for n in (64, 64, _WIDTH))
        self.gain = nn.Parameter(torch.zeros(1))
        self.scores = nn.Sequential(Conv2dReLU(_WIDTH, _WIDTH, 3, 1), nn.Conv2d(_WIDTH, classes, 1))

    def forward(self, features: Features) -> torch.Tensor:
        maps = self.reduce(features[-2]).permute(0, 2, 3, 1)
        for _ in range(self.rounds):
            maps = maps + self.gain * self.attend(
                self.query(maps), self.key(maps), self.value(maps)
            )
        return self.scores(maps.permute(0, 3, 1, 2))

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Wang et al. 2018: every position looks at every other."""
        q, k, v = (maps.flatten(1, 2) for maps in (query, key, value))
        return functional.scaled_dot_product_attention(q, k, v).view(value.shape)


class CrissCross(Attention):
    """Huang et al. 2019: a position looks along its row and column; two rounds reach everywhere."""

    rounds = 2

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        height, width = query.shape[1:3]
        itself = torch.eye(height, dtype=torch.bool, device=query.device)[
            :, None
        ]  # is in its row already
        column = torch.einsum("bhwc,bgwc->bhwg", query, key).masked_fill(itself, -torch.inf)
        row = torch.einsum("bhwc,bhvc->bhwv", query, key)
        column, row = (torch.cat([column, row], -1) / 8).softmax(-1).split([height, width], -1)
        return torch.einsum("bhwg,bgwc->bhwc", column, value) + torch.einsum(
            "bhwv,bhvc->bhwc", row, value
        )


class DoubleAttention(Attention):
    """Chen et al. 2018: gather a few descriptors of the whole picture, then hand them out."""

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        gathered = key.flatten(1, 2).softmax(1).transpose(1, 2) @ value.flatten(1, 2)
        return query.softmax(-1) @ gathered[:, None]


class ProgressiveUpsampling(nn.Module):
    """Zheng et al. 2021 (SETR): a transformer's tokens, doubled in size four times."""

    def __init__(self, channels: list[int], classes: int) -> None:
        super().__init__()
        widths = [channels[-1], 256, 128, 64, 64]
        stages = (
            layer
            for before, after in pairwise(widths)
            for layer in (
                Conv2dReLU(before, after, 3, 1),
                nn.Upsample(scale_factor=2, mode="bilinear"),
            )
        )
        self.layers = nn.Sequential(*stages, nn.Conv2d(widths[-1], classes, 1))

    def forward(self, features: Features) -> torch.Tensor:
        return self.layers(features[-1])


HEADS: dict[str, Callable[[list[int], int], nn.Module]] = {
    "fcn-32s": partial(Fcn, skips=0),
    "fcn-16s": partial(Fcn, skips=1),
    "fcn-8s": partial(Fcn, skips=2),
    "deeplabv3plus": DeepLab,
    "self-attention": Attention,
    "criss-cross": CrissCross,
    "double-attention": DoubleAttention,
    "transformer": ProgressiveUpsampling,
}


class Segmenter(nn.Module):
    def __init__(self, head: str, encoder: str, classes: int, pretrained: bool) -> None:
        super().__init__()
        options: dict[str, Any] = (
            {"out_indices": [-1], "dynamic_img_size": True} if head == "transformer" else {}
        )
        network: Any = timm.create_model(encoder, pretrained, features_only=True, **options)
        self.encoder, self.head = network, HEADS[head](network.feature_info.channels(), classes)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return _resize(self.head(self.encoder(pictures)), pictures)
