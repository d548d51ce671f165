"""StructDamage's Tables 5 and 6: fifteen classifiers of surfaces, on the balanced subset."""

from structdamage.cards.missing_surfaces import sources_by_surface
from structdamage.inference.tables import Table
from structdamage.models.info import ModelInfo
from structdamage.models.presets import CLASSIFIERS
from structdamage.taxonomy import SURFACES
from structdamage.train.selection import Selection
from structdamage.train.studies.baselines import NOTE, Study, Tables, classifier_line
from structdamage.train.task import task_named


def tables(study: Study) -> Tables:
    task = task_named("classify")
    selection = study.select(task, target="surface", balanced=True)
    trained = {}
    for model, plan in study.plans(task, CLASSIFIERS).items():
        trained[model] = study.train(model, plan, selection)
    # By validation, so that the best model's test scores are not the luckiest of fifteen.
    best = max(trained, key=lambda model: trained[model].validation_score or 0)
    return {
        "Surface classes, balanced subset": [
            classifier_line(model, info) for model, info in trained.items()
        ],
        "The classes that were scored": _classes(selection),
        f"By class: {best}, the best on validation": _by_class(trained[best]),
    }


def _classes(selection: Selection) -> Table:
    splits = {"train": selection.train, "validation": selection.validation, "test": selection.test}
    suppliers = sources_by_surface()
    table: Table = []
    for surface in SURFACES:
        counts = {
            split: len(selection.target.usable(examples, [surface]))
            for split, examples in splits.items()
        }
        line = {"class": surface, **counts}
        if not any(counts.values()):
            line[NOTE] = f"Not scored. Add {' or '.join(each.name for each in suppliers[surface])}."
        table.append(line)
    return table


def _by_class(info: ModelInfo) -> Table:
    columns = ("precision", "recall", "f1", "images")
    return [
        {"class": name, **{column: scores[column] for column in columns}}
        for name, scores in info.results.get("per_class", {}).items()
    ]
