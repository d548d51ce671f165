"""Pavementscapes' baselines: nine segmenters of all its classes, with generalised Dice.

Background is nearly all of a pavement, so no score here counts it.
"""

from pathlib import Path
from typing import Any, cast

import numpy as np

from structdamage.dataset.views import BUFFER
from structdamage.metrics import mask_scores
from structdamage.metrics.plots import plot_confidences
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.hardware import processes
from structdamage.models.info import ModelInfo
from structdamage.models.presets import PAVEMENTSCAPES
from structdamage.models.recipe import Recipe
from structdamage.taxonomy import IDS
from structdamage.train.masks.rows import MaskExample
from structdamage.train.masks.scoring import count_pictures
from structdamage.train.selection import Selection
from structdamage.train.studies.baselines import Study, Tables, segmenter_line
from structdamage.train.tasks.segment import TASK as SEGMENT

_RECIPE = Recipe(loss="gdice", image_size=512)


def tables(study: Study) -> Tables:
    selection = study.select(SEGMENT, classes=_drawn_classes(study), masks_alone=True)
    overall = []
    by_class = []
    calibrations = {}
    for model, plan in study.plans(SEGMENT, PAVEMENTSCAPES, _RECIPE).items():
        info = study.train(model, plan, selection)
        line = segmenter_line(model, info)
        if "metrics" in info.results:
            calibrations[model] = _raw_calibration(study.folder_of(model), selection)
            line["ece_before_fitting"] = mask_scores.calibration_error(calibrations[model])
        overall.append(line)
        by_class.append(_by_class(model, info))
    if calibrations and processes().is_main_process:
        plot_confidences(calibrations, study.out / "confidence.png")
    return {"Segmentation": overall, "Pixel accuracy and IoU by class": by_class}


def _raw_calibration(folder: Path, selection: Selection) -> np.ndarray:
    """On the pixels of damage, as the network itself answers: the paper's finding is about that."""
    checkpoint = Checkpoint(folder)
    info = checkpoint.info
    info.temperature = 1
    info.threshold = None
    info.least_confidence = None
    examples = cast(list[MaskExample], selection.test)
    cache = SEGMENT.cache(selection.dataset, examples, info)
    counted = count_pictures(SEGMENT.predictor(checkpoint), cache, examples)
    return mask_scores.total_calibration([picture.counts for picture in counted])[-1]


def _by_class(model: str, info: ModelInfo) -> dict[str, Any]:
    line: dict[str, Any] = {"model": model}
    for name in info.classes:
        scores = info.results.get("per_class", {}).get(name, {})
        line[f"accuracy_{name}"] = scores["accuracy"] if scores.get("pixels") else None
        line[f"iou_{name}"] = scores.get("iou")
    return line


def _drawn_classes(study: Study) -> list[str]:
    """In the taxonomy's order."""
    drawn: set[str] = set()
    for shard in study.dataset.info.select(study.configs):
        if shard.split != BUFFER:
            drawn.update(shard.classes)
    return sorted(drawn, key=lambda name: IDS[name])
