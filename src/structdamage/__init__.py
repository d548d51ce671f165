"""Merge public crack datasets into one, with provenance, licences, no copies and no leaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from structdamage.errors import UserError as UserError

if TYPE_CHECKING:
    from structdamage.builders.declarations import sources as sources
    from structdamage.builders.downloads import download as download
    from structdamage.cards.report import report as report
    from structdamage.exports.export import export as export
    from structdamage.inference.evolve import evolve as evolve
    from structdamage.inference.predict import predict as predict
    from structdamage.matching.dedup import dedup as dedup
    from structdamage.pipeline import build as build
    from structdamage.provenance.audit import audit as audit
    from structdamage.publish.push import push as push
    from structdamage.showcase import demo as demo
    from structdamage.train.evaluation import evaluate as evaluate
    from structdamage.train.run import train_classifier as train_classifier
    from structdamage.train.run import train_segmenter as train_segmenter
    from structdamage.train.studies.study import study as study

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "audit": "provenance.audit",
    "build": "pipeline",
    "dedup": "matching.dedup",
    "demo": "showcase",
    "download": "builders.downloads",
    "export": "exports.export",
    "push": "publish.push",
    "report": "cards.report",
    "sources": "builders.declarations",
    "train_classifier": "train.run",
    "train_segmenter": "train.run",
    "study": "train.studies.study",
    "evaluate": "train.evaluation",
    "predict": "inference.predict",
    "evolve": "inference.evolve",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'structdamage' has no attribute {name!r}")
    try:
        return getattr(import_module(f"structdamage.{_HOMES[name]}"), name)
    except ModuleNotFoundError as error:
        if not _HOMES[name].startswith(("train.", "inference.")):
            raise
        raise UserError(
            f'This needs {error.name}: run pip install ".[train]" in the checkout.'
        ) from error
