"""Make, save and load networks, in the forms that their own libraries load."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import timm
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from structdamage.builders.vocabulary import plain
from structdamage.errors import UserError, suggest
from structdamage.hub.access import explained
from structdamage.licenses.terms import UNKNOWN, terms_of
from structdamage.models.checkpoint import CONFIG, WEIGHTS, Checkpoint, Credit, ModelInfo, Task
from structdamage.models.presets import CLASSIFIERS, SEGMENTERS


class Network(NamedTuple):
    module: torch.nn.Module
    mean: tuple[float, ...]
    std: tuple[float, ...]
    base: Credit | None  # the pretrained weights


def architecture(task: Task, name: str) -> str:
    """The name that a checkpoint records: timm's, a segmenter's, or DECODER:ENCODER."""
    if task == "classify":
        name = {plain(key): value for key, value in CLASSIFIERS.items()}.get(plain(name), name)
        if not timm.is_model(name := name.removeprefix("timm/")):
            raise UserError(
                f"There is no model {name!r}. {suggest(name, [*CLASSIFIERS, *timm.list_models()], 15)}"
            )
    elif (name := name if ":" in name else name.lower()) not in SEGMENTERS and ":" not in name:
        raise UserError(f"There is no model {name!r}. {suggest(name, SEGMENTERS)}")
    return name


def create(task: Task, name: str, classes: int, size: int, pretrained: bool) -> Network:
    decoder, encoder = (
        SEGMENTERS.get(name) or name.rpartition(":")[::2] if task == "segment" else ("", name)
    )
    is_timm = not encoder.startswith("mit_")
    try:
        config = timm.get_pretrained_cfg(encoder) if is_timm else None
    except RuntimeError as error:
        raise UserError(f"{error} Choose one that timm lists.") from error
    if is_timm and config is None:
        raise UserError(
            f"timm has no model {encoder!r}. {suggest(encoder, timm.list_models(), 15)}"
        )
    pretrained = pretrained and name != "unet" and (config is None or config.has_weights)
    with explained(f"the weights of {encoder} (--no-pretrained trains without them)"):
        if task == "classify":
            module = timm.create_model(
                name, pretrained, num_classes=classes, **_size_arguments(name, size)
            )
        else:
            module = _segmenter(decoder, encoder, classes + 1, pretrained)
    _start_from_the_prior(module, task)
    licence = config.license if config else "LicenseRef-NVIDIA-noncommercial"
    try:
        terms = terms_of(licence or UNKNOWN)
    except UserError:
        terms = terms_of(UNKNOWN)
    base = Credit(encoder, f"Pretrained weights {encoder}", terms) if pretrained else None
    mean, std = (
        (config.mean, config.std) if config else (IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    )
    return Network(module, tuple(mean), tuple(std), base)


def _size_arguments(name: str, size: int) -> dict[str, Any]:
    config = timm.get_pretrained_cfg(name)
    return {"img_size": size} if config and config.fixed_input_size else {}


def _segmenter(decoder: str, encoder: str, outputs: int, pretrained: bool) -> torch.nn.Module:
    import segmentation_models_pytorch as smp

    from structdamage.models.heads import HEADS, Segmenter

    if decoder in HEADS:
        return Segmenter(decoder, encoder, outputs, pretrained)
    if decoder.lower() not in smp.MODEL_ARCHITECTURES_MAPPING:
        known = [*smp.MODEL_ARCHITECTURES_MAPPING, *HEADS]
        raise UserError(f"There is no decoder {decoder!r}. {suggest(decoder, known)}")
    encoder, weights = (
        (encoder, "imagenet") if encoder.startswith("mit_") else (f"tu-{encoder}", True)
    )
    return smp.create_model(decoder, encoder, weights if pretrained else None, classes=outputs)


@torch.no_grad()
def _start_from_the_prior(module: Any, task: Task) -> None:
    """Random scores would spend the first steps undoing what the pretrained layers know."""
    if task == "classify":
        if isinstance(head := module.get_classifier(), torch.nn.Linear):
            head.weight.normal_(std=0.01)
    elif (
        last := [m for m in module.modules() if isinstance(m, torch.nn.Conv2d)][-1]
    ).bias is not None:
        last.bias[0] = 3  # nearly every pixel is background


def save(module: Any, info: ModelInfo, folder: Path) -> None:
    name, size = str(info.recipe.model), info.image_size
    module.to("cpu", memory_format=torch.contiguous_format)
    if info.task == "classify":
        data = {
            "input_size": (3, size, size),
            "crop_pct": 1.0,
            "crop_mode": "squash",
            "interpolation": "bicubic",
        }
        timm.models.save_for_hf(
            module,
            str(folder),
            {"label_names": info.classes},
            _size_arguments(name, size),
            safe_serialization=True,
            data_config=data | {"mean": info.mean, "std": info.std},
        )
        config = json.loads((folder / CONFIG).read_bytes())
        # The transformers pipeline passes this too, and fails on getting it twice.
        config.get("model_args", {}).pop("num_classes", None)
    else:
        is_smp = hasattr(module, "save_pretrained")
        config = {"architecture": name}
        if is_smp:
            # Without encoder weights, or every load would fetch ImageNet's as well.
            config = module.config | {
                "_model_class": type(module).__name__,
                "encoder_weights": None,
            }
        save_file(module.state_dict(), folder / WEIGHTS, {"format": "pt"})
    (folder / CONFIG).write_text(json.dumps(config, indent=1))


def load(
    checkpoint: Checkpoint, classes: list[str] | None = None, size: int | None = None
) -> torch.nn.Module:
    """For other `classes`, the layers that give the scores start anew."""
    info = checkpoint.info
    classes, name = classes or info.classes, str(info.recipe.model)
    if size not in (None, info.image_size) and info.task == "classify" and _size_arguments(name, 0):
        raise UserError(f"{checkpoint.name} takes only --image-size {info.image_size}.")
    module = create(info.task, name, len(classes), info.image_size, False).module
    try:
        weights = load_file(checkpoint.file(WEIGHTS))
    except SafetensorError as error:
        raise UserError(
            f"{checkpoint.file(WEIGHTS)} is damaged. Restore it, or train again."
        ) from error
    if classes != info.classes:
        # Found by shape, since every architecture names them differently.
        with torch.device("meta"):
            wider = create(
                info.task, name, len(info.classes) + 1, info.image_size, False
            ).module.state_dict()
        fresh = module.state_dict()
        weights |= {key: fresh[key] for key in weights if wider[key].shape != weights[key].shape}
    module.load_state_dict(weights)
    return module.eval()
