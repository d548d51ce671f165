"""A trained model's card, generated from its description."""

from pathlib import Path
from string import Template
from typing import Any

from structdamage.cards.attribution import hub_license
from structdamage.cards.render import front_matter, render
from structdamage.dataset.info import CARD
from structdamage.licenses.terms import OBLIGATIONS
from structdamage.metrics.alarms import in_words
from structdamage.models.headline import FLATTERED
from structdamage.models.info import ModelInfo


def write_model_card(info: ModelInfo, folder: Path, repository: str = "") -> None:
    """With a `repository`, the card's examples load the model from there."""
    all_metrics = info.results.get("metrics", {})
    metrics = {
        name: value
        for name, value in all_metrics.items()
        if value is not None and name not in FLATTERED
    }
    text = render(
        "model_card.md",
        info=info,
        card=info.card,
        usage=_usage(info, repository),
        results=info.results,
        metrics=metrics,
        alarms=in_words(info.results["alarms"]) if "alarms" in info.results else "",
        recipe=info.recipe.settings(),
        duties=OBLIGATIONS,
        doubted=[credit for credit in info.credits if credit.doubts],
    )
    header = front_matter(_hub_metadata(info, metrics, repository))
    (folder / CARD).write_bytes((header + text).encode())


def _usage(info: ModelInfo, repository: str) -> str:
    usage = Template(info.card.usage)
    if repository:
        return usage.safe_substitute(location=repository, timm_location=f"hf-hub:{repository}")
    return usage.safe_substitute(location="PATH", timm_location="local-dir:PATH")


def _hub_metadata(info: ModelInfo, metrics: dict[str, float], repository: str) -> dict[str, Any]:
    tags = ["cracks", "structural-damage"]
    if info.synthetic:
        tags.append("synthetic")
    metadata: dict[str, Any] = {
        **hub_license(info.terms, f"{CARD}#terms", repository),
        "library_name": info.card.library,
        "pipeline_tag": info.card.pipeline_tag,
        "tags": tags,
    }
    if info.base_model:
        metadata["base_model"] = info.base_model
    if info.dataset_repository:
        metadata["datasets"] = [info.dataset_repository]
    # The Hub files scores under a dataset's id, so without one they stay in the card's text.
    if metrics and info.dataset_repository:
        result = {
            "task": {"type": info.card.pipeline_tag},
            "dataset": _tested_on(info),
            "metrics": [
                {"type": name, "value": round(value, 4)} for name, value in metrics.items()
            ],
        }
        metadata["model-index"] = [{"name": repository or info.architecture, "results": [result]}]
    return metadata


def _tested_on(info: ModelInfo) -> dict[str, str]:
    dataset = {"name": info.dataset_repository, "type": info.dataset_repository}
    _, _, commit = info.dataset.partition("@")
    if commit:
        dataset["revision"] = commit
    else:
        dataset["name"] += ", built locally"  # with any rows that a push withholds
    if info.held_out:
        dataset["name"] += f", all of {', '.join(info.held_out)} held out"
    else:
        dataset["split"] = "test"
    if len(info.configs) == 1 and not info.private.configs:
        dataset["config"] = info.configs[0]
    return dataset
