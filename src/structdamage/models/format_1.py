"""The migration of a model's description from format version 1 to version 2.

The card fields are a record of what the two tasks of that version put on their cards. They do not
follow later changes to the tasks, and a new task needs nothing here.
"""

from typing import Any, Literal

import msgspec

from structdamage.dataset.source import DEFAULT_CONFIG, Source
from structdamage.dataset.views import VIEWS
from structdamage.licenses.terms import Terms
from structdamage.models.presets import OUR_DECODERS
from structdamage.models.privacy import is_private

FORMAT_1_PICTURES = ("confusion.png", "reliability.png", "examples.jpg")
_SMP_PRESETS = ("unet-resnet34", "unet-resnet18", "unet", "segformer", "unet-vgg16")


class _Recipe(msgspec.Struct):
    model: str


class _Credit(msgspec.Struct):
    name: str
    attribution: str
    terms: Terms
    contains: list[str] = []

    @property
    def is_of_weights(self) -> bool:
        return self.attribution == f"Pretrained weights {self.name}"


class _Results(msgspec.Struct):
    parameters: int = 0
    flops_per_crop: int = 0
    shown: list[str] = []
    per_source: dict[str, Any] = {}


class _Description(msgspec.Struct):
    """The fields that the migration reads."""

    task: Literal["classify", "segment"]
    target: str
    recipe: _Recipe
    mean: tuple[float, ...]
    std: tuple[float, ...]
    credits: list[_Credit]
    dataset: str
    configs: list[str]
    held_out: list[str] = []
    temperature: float = 1.0
    threshold: float | None = None
    results: _Results = msgspec.field(default_factory=_Results)


def migrated(data: bytes) -> dict[str, Any]:
    """The fields of version 2. What version 1 did not record comes from the catalogue, if it can."""
    from structdamage.builders.declarations import sources  # slow to import

    catalogue = {source.name: source for source in sources()}
    description = msgspec.json.decode(data, type=_Description)
    fields = msgspec.json.decode(data)
    for credit in fields["credits"]:
        source = catalogue.get(credit["name"])
        if source:
            credit.update(notice=source.notice, evidence=source.evidence, doubts=source.conflicts)
    weights = [credit.name for credit in description.credits if credit.is_of_weights]
    fields["recipe"]["pretrained"] = bool(weights)  # it was wrong after fine-tuning
    repository, is_on_hub, _ = description.dataset.partition("@")
    card_fields_of = {"classify": _classifier_fields, "segment": _segmenter_fields}
    return fields | {
        "format_version": 2,
        "dataset_repository": repository if is_on_hub else "",
        "base_model": _base_model(weights),
        "private": _private_names(description, catalogue),
        "card": card_fields_of[description.task](description),
    }


def _base_model(weights: list[str]) -> str:
    """Which weights a name without a tag stood for, only that day's timm could tell."""
    if weights and "." in weights[0]:
        return f"timm/{weights[0]}"
    return ""


def _private_names(description: _Description, catalogue: dict[str, Source]) -> dict[str, Any]:
    """The terms of a source that was only tested on were not recorded, so it counts as private."""
    credits = [credit for credit in description.credits if not credit.is_of_weights]
    terms_of = {credit.name: credit.terms for credit in credits}
    names = {*description.held_out, *description.results.per_source}
    names.update(name for credit in credits for name in credit.contains)
    private = {name for name in names if is_private(name, terms_of.get(name))}
    private.update(credit.name for credit in credits if is_private(credit.name, credit.terms))
    if not private:
        return {}
    public_configs = {DEFAULT_CONFIG, *VIEWS, *(source.config for source in catalogue.values())}
    return {
        "sources": sorted(private),
        "configs": [name for name in description.configs if name not in public_configs],
        "dataset": True,
    }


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
    decoder, _, _ = name.rpartition(":")
    if name in _SMP_PRESETS or (decoder and decoder not in OUR_DECODERS):
        library = "segmentation-models-pytorch"
        usage += '\n# or: segmentation_models_pytorch.from_pretrained("$location")'

    note = (
        f"Input is RGB from 0 to 1 at its own resolution, normalised with mean {description.mean}"
        f" and deviation {description.std}. Output 0 is background. {_decision(description)}"
    )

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


def _decision(description: _Description) -> str:
    scaling = (
        f"Divide the logits by the temperature {description.temperature:.4f} before the softmax"
    )
    if description.threshold:
        return (
            f"{scaling}, and mark pixels above {description.threshold:.4f}; both were set on"
            " validation data."
        )
    if description.temperature != 1:
        return f"{scaling}; it was set on validation data."
    return "Take the highest output. There was no validation data, so it is not calibrated."
