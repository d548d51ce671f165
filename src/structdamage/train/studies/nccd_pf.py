"""NCCD-PF's baselines: a U-Net from scratch, plain image filters, and a classifier of cracked pictures."""

from typing import cast

from structdamage.inference.tables import Table
from structdamage.models.recipe import Recipe
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import MaskExample
from structdamage.train.selection import Selection
from structdamage.train.studies.baselines import Study, Tables, classifier_line, segmenter_line
from structdamage.train.studies.filters import filter_table
from structdamage.train.task import task_named

_SEGMENTER_RECIPE = Recipe(image_size=224)
_CLASSIFIER = "MobileNetV2"


def tables(study: Study) -> Tables:
    segment = task_named("segment")
    classify = task_named("classify")
    # Rows and plans come first, so that what is refused is refused before anything is trained.
    labelled = study.select(classify, target="damaged")
    masked = study.select(segment, classes=["crack"], masks_alone=True)
    classifier_plan = study.plan(classify, _CLASSIFIER)
    segmenter_plans = study.plans(segment, ["unet"], _SEGMENTER_RECIPE)

    segmentation = [
        segmenter_line(model, study.train(model, plan, masked))
        for model, plan in segmenter_plans.items()
    ]
    classifier = study.train(_CLASSIFIER, classifier_plan, labelled)
    return {
        "Segmentation": segmentation,
        "Image filters, without learning": _filters(study, masked),
        "Classification": [classifier_line(_CLASSIFIER, classifier)],
    }


def _filters(study: Study, masked: Selection) -> Table:
    if not masked.test:
        return []
    tuning = cast(list[MaskExample], masked.validation or masked.train)
    test = cast(list[MaskExample], masked.test)
    cache = MaskCache(study.dataset, [*tuning, *test], masked.classes)
    return filter_table(cache, tuning=tuning, test=test, picture=study.out / "filters.png")
