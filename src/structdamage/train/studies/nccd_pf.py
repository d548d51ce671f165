"""NCCD-PF's baselines: a U-Net from scratch, and a classifier of cracked pictures."""

from structdamage.inference.tables import Table
from structdamage.models.recipe import Recipe
from structdamage.train.selection import Selection
from structdamage.train.studies.baselines import Study, Tables, classifier_line, segmenter_line
from structdamage.train.task import task_named

_SEGMENTER_RECIPE = Recipe(image_size=224)
_CLASSIFIER = "MobileNetV2"


def tables(study: Study) -> Tables:
    # Chosen first, so that rows of a single class are refused before anything is trained.
    labelled = study.select(task_named("classify"), target="damaged")
    return {
        "Segmentation": _segmentation(study),
        "Classification": _classification(study, labelled),
    }


def _segmentation(study: Study) -> Table:
    task = task_named("segment")
    selection = study.select(task)
    table = []
    for model in study.models or ["unet"]:
        info = study.train(task, selection, model, paper_recipe=_SEGMENTER_RECIPE)
        table.append(segmenter_line(model, info))
    return table


def _classification(study: Study, selection: Selection) -> Table:
    info = study.train(task_named("classify"), selection, _CLASSIFIER)
    return [classifier_line(_CLASSIFIER, info)]
