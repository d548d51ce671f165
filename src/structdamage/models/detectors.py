"""Make and save our detector, and tell its names from those of `transformers`."""

import json
from pathlib import Path

import timm
import torch
from safetensors.torch import save_file

from structdamage.errors import UserError, suggest
from structdamage.models.backbones import LISTED_MODELS, downloading_weights
from structdamage.models.box_net import BoxNet
from structdamage.models.checkpoint import CONFIG, WEIGHTS
from structdamage.models.info import ModelInfo
from structdamage.models.presets import DETECTORS, OURS, Preset, detector_preset


def preset_named(name: str) -> Preset:
    preset = detector_preset(name)
    if preset.library == OURS and not timm.is_model(preset.backbone.name):
        advice = suggest(name, [*DETECTORS, *timm.list_models()], LISTED_MODELS)
        raise UserError(f"There is no model {name!r}. {advice}")
    return preset


def create(preset: Preset, *, class_count: int, pretrained: bool) -> torch.nn.Module:
    try:
        with downloading_weights(preset):
            return BoxNet(preset.backbone.name, class_count=class_count, pretrained=pretrained)
    except (RuntimeError, ValueError) as error:
        raise UserError(
            f"{preset.backbone.name} has no layers at an 8th, a 16th and a 32nd of the picture"
            f" ({error!r}). Choose a convolutional --model."
        ) from error


def save(module: torch.nn.Module, info: ModelInfo, folder: Path) -> None:
    save_file(module.state_dict(), folder / WEIGHTS, metadata={"format": "pt"})
    (folder / CONFIG).write_text(json.dumps({"architecture": info.architecture}, indent=1))
