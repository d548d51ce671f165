"""Which HTTP failures are worth another try, and how long to wait before it."""

import logging
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TypeVar

import httpx2
import tenacity

T = TypeVar("T")
TRANSIENT_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
RETRY_WAITS_S = (1, 2, 4, 8, 16)
MAX_ASKED_WAIT_S = 300  # the Hub counts requests in windows this long
_ANNOUNCED_WAIT_S = 30
log = logging.getLogger(__name__)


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


def asked_wait_s(error: BaseException) -> float:
    """How long the host asked to be left alone; 0 if it did not say."""
    headers = getattr(getattr(error, "response", None), "headers", {})
    stated = headers.get("Retry-After", "").strip()
    if stated.isdecimal():
        return float(stated)
    until = _moment(stated)
    if until:
        now = _moment(headers.get("Date", "")) or datetime.now(UTC)  # our clock may be wrong
        return max(0, (until - now).total_seconds())
    if status_of(error) == httpx2.codes.TOO_MANY_REQUESTS and "RateLimit" in headers:
        from huggingface_hub.utils import parse_ratelimit_headers

        limit = parse_ratelimit_headers(headers)  # the Hub's own way to say it
        return limit.reset_in_seconds if limit else 0
    return 0


def _moment(http_date: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC)


def retried(request: Callable[[], T], *, progress: Callable[[], int] = lambda: 0) -> T:
    """Call `request` until it succeeds. A lasting error, or that of the last try, is raised.

    So is one whose host asks for a wait of over `MAX_ASKED_WAIT_S`.
    """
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
        error = state.outcome.exception() if state.outcome else None
        asked_s = asked_wait_s(error) if error else 0
        if not self._waits_left_s or asked_s > MAX_ASKED_WAIT_S:
            self._next_wait_s = None
            return
        self._next_wait_s = max(self._waits_left_s.pop(0), asked_s)
        if asked_s >= _ANNOUNCED_WAIT_S:
            log.info(f"Waiting {asked_s:.0f} seconds, as the host asks.")

    def is_spent(self, state: tenacity.RetryCallState) -> bool:
        return self._next_wait_s is None

    def wait_s(self, state: tenacity.RetryCallState) -> float:
        return self._next_wait_s or 0
