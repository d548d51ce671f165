"""Make and save classifiers, in the form that timm and transformers load."""

import json
from pathlib import Path
from typing import Any

import timm
import torch

from structdamage.errors import UserError, suggest
from structdamage.models.backbones import LISTED_MODELS
from structdamage.models.checkpoint import CONFIG
from structdamage.models.info import ModelInfo
from structdamage.models.presets import CLASSIFIERS, DAMAGE_CLASSIFIERS, Preset, classifier_preset


def preset_named(name: str) -> Preset:
    preset = classifier_preset(name)
    if not timm.is_model(preset.backbone.name):
        advice = suggest(
            preset.name, [*CLASSIFIERS, *DAMAGE_CLASSIFIERS, *timm.list_models()], LISTED_MODELS
        )
        raise UserError(f"There is no model {preset.name!r}. {advice}")
    return preset


def has_fixed_size(name: str) -> bool:
    """Whether the weights fit only the image size that they were made for, as a ViT's do."""
    config = timm.get_pretrained_cfg(classifier_preset(name).backbone.name)
    return bool(config and config.fixed_input_size)


def create(
    preset: Preset, *, class_count: int, image_size: int, pretrained: bool
) -> torch.nn.Module:
    module: Any = timm.create_model(
        preset.backbone.name,
        pretrained=pretrained,
        num_classes=class_count,
        **_arguments(preset, image_size),
    )
    head = module.get_classifier()
    if isinstance(head, torch.nn.Linear):
        # Random scores would spend the first steps undoing what the pretrained layers know.
        torch.nn.init.normal_(head.weight, std=0.01)
    return module


def save(module: torch.nn.Module, info: ModelInfo, folder: Path) -> None:
    preprocessing = {
        "input_size": (3, info.image_size, info.image_size),
        "crop_pct": 1.0,
        "crop_mode": "squash",
        "interpolation": "bicubic",
        "mean": info.mean,
        "std": info.std,
    }
    timm.models.save_for_hf(
        module,
        str(folder),
        model_config={"label_names": info.classes},
        model_args=_arguments(classifier_preset(info.architecture), info.image_size),
        safe_serialization=True,
        data_config=preprocessing,
    )
    config = json.loads((folder / CONFIG).read_bytes())
    # The transformers pipeline passes this too, and fails on getting it twice.
    config.get("model_args", {}).pop("num_classes", None)
    (folder / CONFIG).write_text(json.dumps(config, indent=1))


def _arguments(preset: Preset, image_size: int) -> dict[str, Any]:
    """Those that timm needs to make this network again."""
    arguments: dict[str, Any] = {}
    if has_fixed_size(preset.name):
        arguments["img_size"] = image_size
    if preset.pooling:
        arguments["global_pool"] = preset.pooling
    return arguments
