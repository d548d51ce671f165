"""A trained model's card, generated from its description."""

from pathlib import Path
from typing import Any

import msgspec

from structdamage.cards.attribution import hub_license
from structdamage.cards.render import front_matter, render
from structdamage.dataset.info import CARD
from structdamage.licenses.terms import OBLIGATIONS
from structdamage.models.checkpoint import ModelInfo
from structdamage.models.presets import SEGMENTERS

PICTURES = {"classify": ("confusion.png",), "segment": ("reliability.png", "examples.jpg")}


def write_model_card(info: ModelInfo, folder: Path, repository: str = "") -> None:
    name, results = str(info.recipe.model), info.results
    task = "image-classification" if info.task == "classify" else "image-segmentation"
    is_smp = info.task == "segment" and SEGMENTERS.get(name, name)[0][0].isupper()
    library = (
        "timm"
        if info.task == "classify"
        else "segmentation-models-pytorch"
        if is_smp
        else "structdamage"
    )
    metadata: dict[str, Any] = {
        **hub_license(info.terms, f"{CARD}#terms", repository),
        "library_name": library,
        "pipeline_tag": task,
        "tags": ["cracks", "structural-damage", *["synthetic"] * info.synthetic],
    }
    if metrics := {
        key: value for key, value in results.get("metrics", {}).items() if value is not None
    }:
        entry = {
            "task": {"type": task},
            "dataset": {"name": "StructDamage", "type": "structdamage", "split": "test"},
            "metrics": [{"type": key, "value": round(value, 4)} for key, value in metrics.items()],
        }
        metadata["model-index"] = [{"name": repository or name, "results": [entry]}]
    text = render(
        "model_card.md",
        info=info,
        results=results,
        metrics=metrics,
        library=library,
        location=repository or "PATH",
        recipe={
            key: value
            for key, value in msgspec.to_builtins(info.recipe).items()
            if value is not None
        },
        duties=OBLIGATIONS,
    )
    (folder / CARD).write_bytes((front_matter(metadata) + text).encode())
