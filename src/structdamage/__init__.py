"""Merge public crack datasets into one, with provenance, licences, no copies and no leaks.

`__init__.pyi` lists the public API. Each name is imported on first use, so that a command loads
only what it needs.
"""

import lazy_loader

from structdamage.errors import UserError as UserError
from structdamage.extras import needing_extra

_NEED_TRAINING_EXTRA = (
    "evaluate",
    "evolve",
    "export_onnx",
    "predict",
    "study",
    "train_classifier",
    "train_detector",
    "train_model",
    "train_segmenter",
)

# Without its `__dir__` and `__all__`, with which `help` and `import *` would ask for torch.
_load, _, _ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    if name in _NEED_TRAINING_EXTRA:
        from structdamage.workers import no_collection

        # Collecting garbage takes a fifth of the time in which torch is imported.
        with needing_extra("train"), no_collection():
            return _load(name)
    return _load(name)
