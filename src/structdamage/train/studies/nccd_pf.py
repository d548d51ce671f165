"""NCCD-PF's baselines: a U-Net from scratch, and a classifier of cracked pictures."""

from structdamage.models.recipe import Recipe
from structdamage.train.studies.baselines import Study, Tables, classifier_line, segmenter_line
from structdamage.train.task import task_named

_SEGMENTER_RECIPE = Recipe(image_size=224)
_CLASSIFIER = "MobileNetV2"


def tables(study: Study) -> Tables:
    segment = task_named("segment")
    classify = task_named("classify")
    # Rows and plans come first, so that what is refused is refused before anything is trained.
    labelled = study.select(classify, target="damaged")
    masked = study.select(segment, masks_alone=True)
    classifier_plan = study.plan(classify, _CLASSIFIER)
    segmenter_plans = study.plans(segment, ["unet"], _SEGMENTER_RECIPE)

    segmentation = [
        segmenter_line(model, study.train(model, plan, masked))
        for model, plan in segmenter_plans.items()
    ]
    classifier = study.train(_CLASSIFIER, classifier_plan, labelled)
    return {
        "Segmentation": segmentation,
        "Classification": [classifier_line(_CLASSIFIER, classifier)],
    }
