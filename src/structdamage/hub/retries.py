"""Which HTTP failures are worth another try, and how long to wait before it."""

from collections.abc import Callable
from typing import TypeVar

import httpx2
import tenacity

T = TypeVar("T")
TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
RETRY_WAITS_S = (1, 2, 4, 8, 16)


def status_of(error: BaseException) -> int | None:
    """The HTTP status behind an error, or None if no answer came."""
    response = getattr(error, "response", None)
    return getattr(response, "status_code", None)


def is_transient(error: BaseException) -> bool:
    """Whether the same request may well succeed later."""
    if not isinstance(error, httpx2.HTTPError):
        return False
    status = status_of(error)
    return status is None or status in TRANSIENT_STATUSES


def retried(request: Callable[[], T]) -> T:
    """Call `request` until it succeeds. A lasting error, or that of the last try, is raised."""
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        wait=tenacity.wait_chain(*map(tenacity.wait_fixed, RETRY_WAITS_S)),
        stop=tenacity.stop_after_attempt(1 + len(RETRY_WAITS_S)),
        reraise=True,
    )
    return retrying(request)
