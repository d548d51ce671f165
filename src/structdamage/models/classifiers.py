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
from structdamage.models.presets import CLASSIFIERS, Preset, classifier_preset


def preset_named(name: str) -> Preset:
    preset = classifier_preset(name)
    if not timm.is_model(preset.name):
        advice = suggest(preset.name, [*CLASSIFIERS, *timm.list_models()], LISTED_MODELS)
        raise UserError(f"There is no model {preset.name!r}. {advice}")
    return preset


def has_fixed_size(name: str) -> bool:
    """Whether the weights fit only the image size that they were made for, as a ViT's do."""
    config = timm.get_pretrained_cfg(name)
    return bool(config and config.fixed_input_size)


def create(
    preset: Preset, *, class_count: int, image_size: int, pretrained: bool
) -> torch.nn.Module:
    module: Any = timm.create_model(
        preset.name,
        pretrained=pretrained,
        num_classes=class_count,
        **_size_arguments(preset.name, image_size),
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
        model_args=_size_arguments(info.architecture, info.image_size),
        safe_serialization=True,
        data_config=preprocessing,
    )
    config = json.loads((folder / CONFIG).read_bytes())
    # The transformers pipeline passes this too, and fails on getting it twice.
    config.get("model_args", {}).pop("num_classes", None)
    (folder / CONFIG).write_text(json.dumps(config, indent=1))


def _size_arguments(name: str, image_size: int) -> dict[str, Any]:
    return {"img_size": image_size} if has_fixed_size(name) else {}
