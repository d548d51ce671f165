# The public API, for type checkers and for lazy_loader, which takes only relative imports.

from .builders.declarations import sources as sources
from .builders.downloads import download as download
from .cards.report import report as report
from .changes.compare import diff as diff
from .errors import UserError as UserError
from .exports.export import export as export
from .matching.dedup import dedup as dedup
from .pipeline import build as build
from .provenance.audit import audit as audit
from .publish.push import push as push
from .reviewing.review import review as review
from .showcase import demo as demo
from .train.evaluation import evaluate as evaluate
from .train.evolution import evolve as evolve
from .train.onnx_export import export_onnx as export_onnx
from .train.prediction import predict as predict
from .train.studies.study import study as study
from .train.training import train_classifier as train_classifier
from .train.training import train_detector as train_detector
from .train.training import train_model as train_model
from .train.training import train_segmenter as train_segmenter
