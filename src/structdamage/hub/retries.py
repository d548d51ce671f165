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
    status = status_of(error)
    if isinstance(error, httpx2.HTTPError) and status is not None:
        return status in TRANSIENT_STATUSES
    return isinstance(error, httpx2.TransportError)


def retried(request: Callable[[], T], *, progress: Callable[[], int] = lambda: 0) -> T:
    """Call `request` until it succeeds. A lasting error, or that of the last try, is raised."""
    budget = _RetryBudget(progress)
    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception(is_transient),
        after=budget.spend,
        stop=budget.is_spent,
        wait=budget.wait_s,
        reraise=True,
    )
    return retrying(request)


class _RetryBudget:
    """An attempt that got further than any before it restores all retries."""

    def __init__(self, progress: Callable[[], int]) -> None:
        self._progress = progress
        self._furthest = progress()
        self._waits_left_s = list(RETRY_WAITS_S)
        self._next_wait_s: float | None = None

    def spend(self, state: tenacity.RetryCallState) -> None:
        reached = self._progress()
        if reached > self._furthest:
            self._furthest = reached
            self._waits_left_s = list(RETRY_WAITS_S)
        self._next_wait_s = self._waits_left_s.pop(0) if self._waits_left_s else None

    def is_spent(self, state: tenacity.RetryCallState) -> bool:
        return self._next_wait_s is None

    def wait_s(self, state: tenacity.RetryCallState) -> float:
        return self._next_wait_s or 0
