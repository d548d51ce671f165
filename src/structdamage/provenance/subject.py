"""Whether a name stands for a dataset or for a model."""

from pathlib import Path

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import MODEL_INFO
from structdamage.storage import Location


def open_subject(location: Location, *, model: bool) -> Dataset | Checkpoint:
    """On the Hub, one name may be both. It is then the dataset, unless `model` is asked for."""
    if model or Path(location, MODEL_INFO).is_file():
        return Checkpoint(location)
    try:
        return Dataset(location)
    except UserError as no_dataset:
        if not _is_not_on_the_hub(no_dataset):
            raise
        try:
            return Checkpoint(location)
        except UserError as no_model:
            if _is_not_on_the_hub(no_model):
                raise no_dataset from no_dataset.__cause__
            raise


def _is_not_on_the_hub(error: UserError) -> bool:
    """As opposed to a failure, after which a model of the same name would be the wrong answer."""
    from structdamage.hub.retries import status_of

    # To a user who is not logged in, the Hub answers 401 for a repository that does not exist.
    return error.__cause__ is not None and status_of(error.__cause__) in (401, 404)
