"""A dataset's folder may be built again while a model trains on it.

So a run reads all that it needs before its first step. A rebuild during that reading is refused,
since half of one build and half of another would describe the wrong rows.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError


@contextmanager
def explaining_a_rebuild(dataset: Dataset) -> Iterator[None]:
    """For reading shards, which a rebuild may delete but never changes."""
    try:
        yield
    except Exception:
        require_same_build(dataset)
        raise


def require_same_build(dataset: Dataset) -> None:
    """After reading the files that every build replaces, such as the manifest."""
    if dataset.folder and dataset.folder.info() != dataset.info:
        raise UserError(
            f"{dataset.name} was built again while it was being read. Run the command again."
        )
