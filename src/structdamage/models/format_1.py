"""Models of format version 1, whose descriptions have no card fields.

This is a record of what the two tasks of that version put on their cards. It does not follow
later changes to the tasks, and a new task needs nothing here.
"""

from typing import Any, Literal

import msgspec

FORMAT_1_PICTURES = ("confusion.png", "reliability.png", "examples.jpg")
_SMP_PRESETS = ("unet-resnet34", "unet-resnet18", "unet", "segformer", "unet-vgg16")


class _Recipe(msgspec.Struct):
    model: str


class _Results(msgspec.Struct):
    parameters: int = 0
    flops_per_crop: int = 0
    shown: list[str] = []


class _Description(msgspec.Struct):
    task: Literal["classify", "segment"]
    target: str
    recipe: _Recipe
    mean: tuple[float, ...]
    std: tuple[float, ...]
    temperature: float = 1.0
    threshold: float | None = None
    results: _Results = msgspec.field(default_factory=_Results)


def card_fields_of_format_1(data: bytes) -> dict[str, Any]:
    """The `card` that the description in `data` lacks."""
    description = msgspec.json.decode(data, type=_Description)
    fields_of = {"classify": _classifier_fields, "segment": _segmenter_fields}
    return fields_of[description.task](description)


def _classifier_fields(description: _Description) -> dict[str, Any]:
    limits = []
    if description.target == "surface":
        limits.append(
            "Surfaces mostly follow sources, so it may recognise the camera rather than the"
            " material. Its scores are not comparable with those of the StructDamage paper, whose"
            " data and split differ."
        )
    return {
        "title": f"{description.target} classification",
        "pipeline_tag": "image-classification",
        "library": "timm",
        "usage": (
            "from transformers import pipeline\n\n"
            'pipeline("image-classification", "$location")("photo.jpg")\n'
            '# or: timm.create_model("$timm_location", pretrained=True)'
        ),
        "pictures": [{"file": "confusion.png", "caption": "Confusion matrix"}],
        "limits": limits,
    }


def _segmenter_fields(description: _Description) -> dict[str, Any]:
    library = "structdamage"
    usage = 'import structdamage\n\nstructdamage.predict("$location", "photos", out="masks")'
    name = description.recipe.model
    if name in _SMP_PRESETS or name[:1].isupper():
        library = "segmentation-models-pytorch"
        usage += '\n# or: segmentation_models_pytorch.from_pretrained("$location")'

    note = (
        f"Input is RGB from 0 to 1 at its own resolution, normalised with mean {description.mean}"
        f" and deviation {description.std}. Output 0 is background. Divide the logits by the"
        f" temperature {description.temperature:.4f} before the softmax"
    )
    if description.threshold:
        note += f", and mark pixels above {description.threshold:.4f}"
    note += "; both were set on validation data."

    results = description.results
    costs = {}
    if results.parameters:
        costs = {"parameters": results.parameters, "FLOPs for one crop": results.flops_per_crop}
    pictures = [{"file": "reliability.png", "caption": "Reliability"}]
    if results.shown:
        pictures.append(
            {
                "file": "examples.jpg",
                "caption": "Photo, label and prediction",
                "note": f"Photos, with marks added: {'; '.join(results.shown)}.",
            }
        )
    return {
        "title": "segmentation",
        "pipeline_tag": "image-segmentation",
        "library": library,
        "usage": usage,
        "usage_note": note,
        "costs": costs,
        "pictures": pictures,
        "limits": [
            "Widths are only as exact as the masks that it learned from. Shrinking a photo hides"
            " thin cracks."
        ],
    }
