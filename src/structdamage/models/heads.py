"""The decoders of the Pavementscapes baselines that no library has.

The names of their layers are the keys of saved weights, and must stay.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar

import timm
import torch
from segmentation_models_pytorch.base.modules import Conv2dReLU
from segmentation_models_pytorch.decoders.deeplabv3.decoder import DeepLabV3PlusDecoder
from torch import nn
from torch.nn import functional

from structdamage.models.hardware import memory_layout

T = TypeVar("T")
_WIDTH = 256
_KEY_WIDTH = 64  # of attention's queries and keys
Features = list[torch.Tensor]  # the last is at stride 32, each before it twice as fine


def _resize(maps: torch.Tensor, like: torch.Tensor) -> torch.Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


def _convolution_block(in_channels: int, out_channels: int) -> nn.Module:
    return Conv2dReLU(in_channels, out_channels, kernel_size=3, padding=1)


def _scoring_layer(in_channels: int, outputs: int) -> nn.Module:
    return nn.Conv2d(in_channels, outputs, kernel_size=1)


class Fcn(nn.Module):
    """Long et al. 2015: scores at stride 32, refined by those of `skips` finer stages."""

    def __init__(self, channels: list[int], outputs: int, skips: int) -> None:
        super().__init__()
        coarsest, *finer = reversed(channels)
        top = nn.Sequential(_convolution_block(coarsest, _WIDTH), _scoring_layer(_WIDTH, outputs))
        self.scores = nn.ModuleList([top])
        for skip in range(skips):
            self.scores.append(_scoring_layer(finer[skip], outputs))

    def forward(self, features: Features) -> torch.Tensor:
        total, *finer = [layer(maps) for layer, maps in zip(self.scores, reversed(features))]
        for scores in finer:
            total = _resize(total, like=scores) + scores
        return total


def _from_stride_1_to_16(stages: list[T]) -> list[T]:
    """Encoders differ in their finest stage. DeepLab reads none finer than 4, so that stands in."""
    at_4, at_8, at_16, _ = stages[-4:]
    return [at_4, at_4, at_4, at_8, at_16]


class DeepLab(nn.Module):
    """The library's decoder, which its own model refuses to put on VGG for want of dilation."""

    def __init__(self, channels: list[int], outputs: int) -> None:
        super().__init__()
        self.decoder = DeepLabV3PlusDecoder(
            encoder_channels=_from_stride_1_to_16(channels),
            encoder_depth=4,
            out_channels=_WIDTH,
            atrous_rates=(6, 12, 18),
            output_stride=16,
            aspp_separable=False,
            aspp_dropout=0.1,
        )
        self.scores = _scoring_layer(_WIDTH, outputs)

    def forward(self, features: Features) -> torch.Tensor:
        return self.scores(self.decoder(_from_stride_1_to_16(features)))


class Attention(nn.Module):
    """A residual attention block on the features at stride 16."""

    rounds = 1

    def __init__(self, channels: list[int], outputs: int) -> None:
        super().__init__()
        self.reduce = _convolution_block(channels[-2], _WIDTH)
        self.query = nn.Linear(_WIDTH, _KEY_WIDTH)
        self.key = nn.Linear(_WIDTH, _KEY_WIDTH)
        self.value = nn.Linear(_WIDTH, _WIDTH)
        self.gain = nn.Parameter(torch.zeros(1))
        self.scores = nn.Sequential(
            _convolution_block(_WIDTH, _WIDTH), _scoring_layer(_WIDTH, outputs)
        )

    def forward(self, features: Features) -> torch.Tensor:
        maps = self.reduce(features[-2]).permute(0, 2, 3, 1)
        for _ in range(self.rounds):
            attended = self.attend(self.query(maps), self.key(maps), self.value(maps))
            maps = maps + self.gain * attended
        maps = maps.permute(0, 3, 1, 2).contiguous(memory_format=memory_layout(maps.device))
        return self.scores(maps)

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        """Wang et al. 2018: every position looks at every other.

        All shapes are (batch, height, width, channels).
        """
        attended = functional.scaled_dot_product_attention(
            query.flatten(1, 2), key.flatten(1, 2), value.flatten(1, 2)
        )
        return attended.view(value.shape)


class CrissCross(Attention):
    """Huang et al. 2019: a position looks along its row and column; two rounds reach everywhere."""

    rounds = 2

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        height, width = query.shape[1:3]
        # A position is in its row already, so it is left out of its column.
        is_itself = torch.eye(height, dtype=torch.bool, device=query.device)[:, None]
        column_scores = torch.einsum("bhwc,bgwc->bhwg", query, key)
        column_scores = column_scores.masked_fill(is_itself, -torch.inf)
        row_scores = torch.einsum("bhwc,bhvc->bhwv", query, key)

        scores = torch.cat([column_scores, row_scores], dim=-1) / math.sqrt(_KEY_WIDTH)
        column_weights, row_weights = scores.softmax(dim=-1).split([height, width], dim=-1)
        from_column = torch.einsum("bhwg,bgwc->bhwc", column_weights, value)
        from_row = torch.einsum("bhwv,bhvc->bhwc", row_weights, value)
        return from_column + from_row


class DoubleAttention(Attention):
    """Chen et al. 2018: gather a few descriptors of the whole picture, then hand them out."""

    def attend(self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
        weights = key.flatten(1, 2).softmax(dim=1).transpose(1, 2)
        descriptors = weights @ value.flatten(1, 2)
        return query.softmax(dim=-1) @ descriptors[:, None]


class ProgressiveUpsampling(nn.Module):
    """Zheng et al. 2021 (SETR): a transformer's tokens, doubled in size four times."""

    def __init__(self, channels: list[int], outputs: int) -> None:
        super().__init__()
        widths = [channels[-1], 256, 128, 64, 64]
        self.layers = nn.Sequential()
        for before, after in pairwise(widths):
            self.layers.append(_convolution_block(before, after))
            self.layers.append(nn.Upsample(scale_factor=2, mode="bilinear"))
        self.layers.append(_scoring_layer(widths[-1], outputs))

    def forward(self, features: Features) -> torch.Tensor:
        return self.layers(features[-1])


# Each takes the channels of the encoder's stages, and the number of outputs.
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
_ENCODER_OPTIONS: dict[str, dict[str, Any]] = {
    "transformer": {"out_indices": [-1], "dynamic_img_size": True},
}


class Segmenter(nn.Module):
    """One of `HEADS` on an encoder of timm's."""

    def __init__(self, *, head: str, encoder: str, outputs: int, pretrained: bool) -> None:
        super().__init__()
        options = _ENCODER_OPTIONS.get(head, {})
        network: Any = timm.create_model(
            encoder, pretrained=pretrained, features_only=True, **options
        )
        self.encoder = network
        self.head = HEADS[head](network.feature_info.channels(), outputs)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return _resize(self.head(self.encoder(pictures)), like=pictures)
