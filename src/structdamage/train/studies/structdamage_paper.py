"""StructDamage's Table 5: fifteen classifiers of surfaces, on the balanced subset."""

from structdamage.models.presets import CLASSIFIERS
from structdamage.train.studies.baselines import Study, Tables, classifier_line
from structdamage.train.task import task_named


def tables(study: Study) -> Tables:
    task = task_named("classify")
    selection = study.select(task, target="surface", balanced=True)
    table = []
    for model, plan in study.plans(task, CLASSIFIERS).items():
        table.append(classifier_line(model, study.train(model, plan, selection)))
    return {"Surface classes, balanced subset": table}
