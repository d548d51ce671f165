"""What users are told when they call on an optional part that is not installed."""

from collections.abc import Iterator
from contextlib import contextmanager

from structdamage.errors import UserError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """For a block that imports what this extra installs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f'This needs {error.name}: run pip install ".[{extra}]" in the checkout.'
        ) from error
