"""Which failures are tried again, and after how long."""

import time
from email.utils import formatdate
from unittest.mock import Mock

import httpx2
import pytest

from structdamage.hub.retries import is_transient, retried


def answer(status, headers=None):
    request = httpx2.Request("GET", "http://127.0.0.1/never-sent")
    return httpx2.HTTPStatusError(
        "planted", request=request, response=httpx2.Response(status, headers=headers)
    )


@pytest.fixture
def waits_s(monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    return waits


@pytest.mark.parametrize(
    "error",
    [
        *map(answer, (408, 429, 500, 502, 503, 504)),
        httpx2.ConnectError("x"),
        httpx2.ReadTimeout("x"),
    ],
)
def test_transient(error):
    assert is_transient(error)


@pytest.mark.parametrize(
    "error", [*map(answer, (400, 401, 403, 404, 412, 501)), ValueError(), KeyboardInterrupt()]
)
def test_a_lasting_error_is_raised_at_once(error, waits_s):
    with pytest.raises(type(error)):
        retried(Mock(side_effect=error))
    assert waits_s == []


def test_it_waits_longer_each_time_until_it_succeeds(waits_s):
    assert retried(Mock(side_effect=[answer(429), answer(503), "done"])) == "done"
    assert waits_s == [1, 2]


def test_it_gives_up_with_the_last_error(waits_s):
    errors = [answer(503) for _ in range(6)]
    with pytest.raises(httpx2.HTTPStatusError) as raised:
        retried(Mock(side_effect=errors))
    assert raised.value is errors[-1]
    assert waits_s == [1, 2, 4, 8, 16]


NOW = "Wed, 21 Oct 2015 07:28:00 GMT"


@pytest.mark.parametrize(
    ("status", "headers", "expected_s"),
    [
        (429, {"Retry-After": "120"}, 120),
        (503, {"retry-after": " 300 "}, 300),
        (503, {"Retry-After": "Wed, 21 Oct 2015 07:29:30 GMT", "Date": NOW}, 90),
        (503, {"Retry-After": "Wed Oct 21 07:29:30 2015", "Date": NOW}, 90),
        (429, {"RateLimit": '"api";r=0;t=55'}, 55),
        (503, {"RateLimit": '"api";r=400;t=55'}, 1),
        (429, {"Retry-After": NOW}, 1),
        (429, {"Retry-After": "0"}, 1),
        (429, {"Retry-After": "-5"}, 1),
        (429, {"Retry-After": "soon"}, 1),
    ],
)
def test_it_waits_as_long_as_the_host_asks(waits_s, status, headers, expected_s):
    retried(Mock(side_effect=[answer(status, headers), "done"]))
    assert waits_s == [expected_s]


def test_a_date_without_the_hosts_clock_goes_by_ours(waits_s):
    in_a_minute = formatdate(time.time() + 60, usegmt=True)
    retried(Mock(side_effect=[answer(503, {"Retry-After": in_a_minute}), "done"]))
    assert waits_s == [pytest.approx(60, abs=5)]


@pytest.mark.parametrize("asked", ["301", "9" * 400, "Fri, 31 Dec 2999 23:59:59 GMT"])
def test_it_gives_up_at_once_if_the_host_asks_for_too_long(waits_s, asked):
    with pytest.raises(httpx2.HTTPStatusError):
        retried(Mock(side_effect=answer(429, {"Retry-After": asked})))
    assert waits_s == []
