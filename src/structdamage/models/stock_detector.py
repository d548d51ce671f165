"""Any detector of `transformers`, behind the interface of ours, and saved as that library's."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torchvision.ops import box_convert
from transformers import AutoConfig, AutoImageProcessor, AutoModelForObjectDetection

from structdamage.errors import UserError
from structdamage.hub.access import on_one_line
from structdamage.models.checkpoint import CONFIG, PREPROCESSOR, WEIGHTS, Checkpoint
from structdamage.models.info import ModelInfo
from structdamage.models.presets import Preset
from structdamage.models.stock_files import OUR_MARK

_IMPOSSIBLE = -1e4  # as a logit


class StockDetector(nn.Module):
    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__()
        self.model = model
        self.processor = processor
        self._class_count = model.config.num_labels
        self._known: Tensor | None = None
        for name, layer in model.named_modules():
            scores = isinstance(layer, nn.Linear) and ("class" in name or "score" in name)
            if scores and layer.out_features in (self._class_count, self._class_count + 1):
                layer.register_forward_hook(self._without_unknown_classes)

    def forward(self, pictures: Tensor, truth: dict[str, Tensor] | None = None) -> Tensor:
        """Like `BoxNet`. With the `truth` of a batch, it gives the architecture's own loss."""
        self._known = truth["known"] if truth else None
        if truth:
            return self.model(pixel_values=pictures, labels=_labels(truth)).loss
        outputs = self.model(pixel_values=pictures)
        logits = outputs.logits.float()
        if logits.shape[-1] > self._class_count:  # the last output means "no object"
            logits = logits.softmax(dim=-1)[..., :-1].logit(eps=1e-7)
        corners = box_convert(outputs.pred_boxes.float(), "cxcywh", "xyxy")
        return torch.cat([corners, logits], dim=2)

    def _without_unknown_classes(self, layer: nn.Module, inputs: Any, logits: Tensor) -> Tensor:
        """A class that a picture was not annotated for must be neither right nor wrong in it."""
        if self._known is None:
            return logits
        known = self._known[:, None, :]
        classes = logits[..., : self._class_count].masked_fill(~known, _IMPOSSIBLE)
        if logits.shape[-1] == self._class_count:
            return classes
        others = logits.masked_fill(nn.functional.pad(known, (0, 1)), _IMPOSSIBLE)
        return torch.cat([classes, others.logsumexp(dim=-1, keepdim=True)], dim=-1)


def _labels(truth: dict[str, Tensor]) -> list[dict[str, Tensor]]:
    labels = []
    for corners, numbers in zip(truth["boxes"], truth["classes"]):
        is_object = numbers >= 0
        boxes = box_convert(corners[is_object], "xyxy", "cxcywh")
        labels.append({"class_labels": numbers[is_object], "boxes": boxes})
    return labels


def create(preset: Preset, *, class_count: int, pretrained: bool) -> StockDetector:
    return _opened(preset.backbone.name, class_count=class_count, with_weights=pretrained)


def load(checkpoint: Checkpoint, *, classes: list[str]) -> StockDetector:
    """From the checkpoint's own files, so it needs nothing of the model that it descends from."""
    files = [checkpoint.file(name) for name in (CONFIG, PREPROCESSOR, WEIGHTS)]
    return _opened(str(files[0].parent), class_count=len(classes), with_weights=True)


def _opened(location: str, *, class_count: int, with_weights: bool) -> StockDetector:
    try:
        config = AutoConfig.from_pretrained(location, num_labels=class_count)
        processor = AutoImageProcessor.from_pretrained(location)
        if with_weights:
            model = AutoModelForObjectDetection.from_pretrained(
                location, config=config, ignore_mismatched_sizes=True
            )
        else:
            model = AutoModelForObjectDetection.from_config(config)
    except (OSError, ValueError) as error:
        raise UserError(
            f"transformers cannot load {location} as a detector: {on_one_line(error)[:300]}"
            " Choose another --model."
        ) from error
    return StockDetector(model, processor)


def save(module: StockDetector, info: ModelInfo, folder: Path) -> None:
    """A stock pipeline then squashes a photo as training did."""
    config = module.model.config
    config.id2label = dict(enumerate(info.classes))
    config.label2id = {name: number for number, name in enumerate(info.classes)}
    config.update({OUR_MARK: info.format_version})
    module.model.save_pretrained(folder)
    processor = module.processor
    settings = {
        "size": {"height": info.image_size, "width": info.image_size},
        "resample": 3,  # Pillow's bicubic
        "do_pad": False,
    }
    type(processor).from_dict(processor.to_dict() | settings).save_pretrained(folder)
