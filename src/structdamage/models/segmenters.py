"""Make and save segmenters, where possible in the form that segmentation-models-pytorch loads."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import segmentation_models_pytorch as smp
import torch
from safetensors.torch import save_file

from structdamage.errors import UserError, suggest
from structdamage.models.backbones import downloading_weights
from structdamage.models.checkpoint import CONFIG, WEIGHTS
from structdamage.models.heads import HEADS, Segmenter
from structdamage.models.info import ModelInfo
from structdamage.models.presets import SEGMENTERS, TIMM, Preset, segmenter_preset

_BACKGROUND_LOGIT = 3  # nearly every pixel is background


def preset_named(name: str) -> Preset:
    preset = segmenter_preset(name)
    decoder = preset.decoder
    if decoder not in HEADS and decoder.lower() not in smp.MODEL_ARCHITECTURES_MAPPING:
        advice = suggest(decoder, [*smp.MODEL_ARCHITECTURES_MAPPING, *HEADS])
        raise UserError(f"There is no decoder {decoder!r}. {advice}")
    return preset


def create(preset: Preset, *, class_count: int, pretrained: bool) -> torch.nn.Module:
    """Output 0 is background, and the classes follow."""
    outputs = class_count + 1
    module: torch.nn.Module
    # The inner one explains a failed download, which the outer would take for a misfit.
    with _explaining_a_misfit(preset), downloading_weights(preset):
        if preset.decoder in HEADS:
            module = Segmenter(
                head=preset.decoder,
                encoder=preset.backbone.name,
                outputs=outputs,
                pretrained=pretrained,
            )
        else:
            module = _smp_model(preset, outputs=outputs, pretrained=pretrained)
    _start_from_background(module)
    return module


def try_out(module: torch.nn.Module, preset: Preset, *, side_px: int) -> None:
    """Refuses a decoder that does not fit its encoder, and freezes the layers that it never reads.

    Several processes would wait in vain for those layers' gradients.
    """
    if preset.name in SEGMENTERS:  # known to fit, and to use every layer
        return
    with _explaining_a_misfit(preset):
        module.eval()(torch.zeros(1, 3, side_px, side_px)).sum().backward()
    for parameter in module.parameters():
        parameter.requires_grad_(parameter.grad is not None)
    module.zero_grad()


@contextmanager
def _explaining_a_misfit(preset: Preset) -> Iterator[None]:
    """The libraries report one in any of these ways. In one of our presets it would be our bug."""
    try:
        yield
    except (AssertionError, IndexError, RuntimeError, TypeError, ValueError) as error:
        if preset.name in SEGMENTERS:
            raise
        raise UserError(
            f"The decoder {preset.decoder} does not work on {preset.backbone.name} ({error!r})."
            " Choose another pair, or a larger --image-size."
        ) from error


def _smp_model(preset: Preset, *, outputs: int, pretrained: bool) -> torch.nn.Module:
    weights: str | bool
    if preset.backbone.library == TIMM:
        encoder = f"tu-{preset.backbone.name}"
        weights = True
    else:
        encoder = preset.backbone.name
        weights = "imagenet"
    options: dict[str, Any] = {}
    if preset.decoder_channels:
        options["decoder_channels"] = preset.decoder_channels
    return smp.create_model(
        preset.decoder,
        encoder_name=encoder,
        encoder_weights=weights if pretrained else None,
        classes=outputs,
        **options,
    )


@torch.no_grad()
def _start_from_background(module: torch.nn.Module) -> None:
    """Random scores would spend the first steps undoing what the pretrained layers know."""
    convolutions = [layer for layer in module.modules() if isinstance(layer, torch.nn.Conv2d)]
    bias = convolutions[-1].bias
    if bias is not None:
        bias[0] = _BACKGROUND_LOGIT


def save(module: Any, info: ModelInfo, folder: Path) -> None:
    config: dict[str, Any]
    if isinstance(module, Segmenter):
        config = {"architecture": info.architecture}
    else:
        config = {
            **module.config,
            "_model_class": type(module).__name__,
            "encoder_weights": None,  # or every load would fetch ImageNet's as well
        }
    save_file(module.state_dict(), folder / WEIGHTS, metadata={"format": "pt"})
    (folder / CONFIG).write_text(json.dumps(config, indent=1))
