"""Make and save segmenters, where possible in the form that segmentation-models-pytorch loads."""

import json
from pathlib import Path
from typing import Any

import segmentation_models_pytorch as smp
import torch
from safetensors.torch import save_file

from structdamage.errors import UserError, suggest
from structdamage.models.checkpoint import CONFIG, WEIGHTS
from structdamage.models.heads import HEADS, Segmenter
from structdamage.models.info import ModelInfo
from structdamage.models.presets import TIMM, Preset

_BACKGROUND_LOGIT = 3  # nearly every pixel is background


def create(preset: Preset, *, class_count: int, pretrained: bool) -> torch.nn.Module:
    """Output 0 is background, and the classes follow."""
    outputs = class_count + 1
    module: torch.nn.Module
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


def _smp_model(preset: Preset, *, outputs: int, pretrained: bool) -> torch.nn.Module:
    if preset.decoder.lower() not in smp.MODEL_ARCHITECTURES_MAPPING:
        advice = suggest(preset.decoder, [*smp.MODEL_ARCHITECTURES_MAPPING, *HEADS])
        raise UserError(f"There is no decoder {preset.decoder!r}. {advice}")
    weights: str | bool
    if preset.backbone.library == TIMM:
        encoder = f"tu-{preset.backbone.name}"
        weights = True
    else:
        encoder = preset.backbone.name
        weights = "imagenet"
    return smp.create_model(
        preset.decoder,
        encoder_name=encoder,
        encoder_weights=weights if pretrained else None,
        classes=outputs,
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
