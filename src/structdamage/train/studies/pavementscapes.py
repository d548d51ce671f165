"""Pavementscapes' baselines: nine segmenters of all its classes, with generalised Dice."""

from structdamage.dataset.views import BUFFER
from structdamage.models.presets import PAVEMENTSCAPES
from structdamage.models.recipe import Recipe
from structdamage.taxonomy import IDS
from structdamage.train.studies.baselines import Study, Tables, segmenter_line
from structdamage.train.task import task_named

_RECIPE = Recipe(loss="gdice", image_size=512)


def tables(study: Study) -> Tables:
    task = task_named("segment")
    selection = study.select(task, classes=_drawn_classes(study), masks_alone=True)
    table = []
    for model, plan in study.plans(task, PAVEMENTSCAPES, _RECIPE).items():
        info = study.train(model, plan, selection)
        table.append(segmenter_line(model, info))
    return {"Segmentation": table}


def _drawn_classes(study: Study) -> list[str]:
    """In the taxonomy's order."""
    drawn: set[str] = set()
    for shard in study.dataset.info.select(study.configs):
        if shard.split != BUFFER:
            drawn.update(shard.classes)
    return sorted(drawn, key=lambda name: IDS[name])
