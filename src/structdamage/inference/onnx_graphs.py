"""A model together with all that goes before and after it, as one network for ONNX.

Each takes one picture of any size, as bytes of shape (height, width, 3).
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from structdamage.inference.boxes import best_boxes, least_confidence
from structdamage.inference.masks import decide_on_device, taxonomy_ids
from structdamage.inference.tiles import STRIDE_PX
from structdamage.models.info import ModelInfo


class WholeModel(nn.Module):
    outputs: tuple[str, ...]
    checked_output: str  # the one that holds probabilities
    note: str  # for its card

    def __init__(self, network: nn.Module, info: ModelInfo) -> None:
        super().__init__()
        self.network = network
        self.info = info
        self.shift = nn.Buffer(torch.tensor(info.mean)[:, None, None] * 255)
        self.scale = nn.Buffer(torch.tensor(info.std)[:, None, None] * 255)

    def run(self, pictures: Tensor) -> Tensor:
        """For floats from 0 to 255 of shape (1, 3, height, width)."""
        return self.network((pictures - self.shift) / self.scale)[0]

    def run_squashed(self, picture: Tensor) -> Tensor:
        side_px = self.info.image_size
        # As Pillow resizes
        square = functional.interpolate(
            _as_batch(picture), size=(side_px, side_px), mode="bicubic", antialias=True
        )
        return self.run(square.round().clamp(0, 255))


class WholeClassifier(WholeModel):
    outputs = ("probabilities", "label")
    checked_output = "probabilities"
    note = "The label is a place in the list of classes."

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        probabilities = self.run_squashed(picture).softmax(dim=0)
        return probabilities, probabilities.argmax()


class WholeDetector(WholeModel):
    outputs = ("boxes", "confidences", "labels")
    checked_output = "confidences"
    note = "Boxes are x, y, width and height in pixels. A label is a place in the list of classes."

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        corners, scores, numbers = best_boxes(self.run_squashed(picture), self.info.classes)
        height, width, _ = picture.shape
        left, top, right, bottom = corners.unbind(dim=1)
        xywh_px = torch.stack(
            [left * width, top * height, (right - left) * width, (bottom - top) * height], dim=1
        )
        is_reported = scores >= least_confidence(self.info)
        return xywh_px[is_reported], scores[is_reported], numbers[is_reported]


class WholeSegmenter(WholeModel):
    outputs = ("mask", "foreground")
    checked_output = "foreground"
    note = (
        "The mask holds the ids of the taxonomy, and foreground is the calibrated probability of"
        " damage. Specks are still in the mask, unlike in the scores below."
    )

    def __init__(self, network: nn.Module, info: ModelInfo) -> None:
        super().__init__(network, info)
        self.class_ids = nn.Buffer(torch.from_numpy(taxonomy_ids(info.classes)))

    def forward(self, picture: Tensor) -> tuple[Tensor, ...]:
        height, width, _ = picture.shape
        padding = [0, _to_fill(width), 0, _to_fill(height)]
        logits = self.run(functional.pad(_as_batch(picture), padding, mode="reflect"))
        logits = logits[:, :height, :width] / self.info.temperature
        class_numbers, _, foreground = decide_on_device(logits, self.info.threshold)
        return self.class_ids[class_numbers.long()], foreground


def _as_batch(picture: Tensor) -> Tensor:
    return picture.permute(2, 0, 1)[None].float()


def _to_fill(length_px: int) -> int:
    return (length_px + STRIDE_PX - 1) // STRIDE_PX * STRIDE_PX - length_px
