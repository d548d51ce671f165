"""Which failures are tried again, and after how long."""

import time
from unittest.mock import Mock

import httpx2
import pytest

from structdamage.hub.retries import is_transient, retried


def answer(status):
    request = httpx2.Request("GET", "http://127.0.0.1/never-sent")
    return httpx2.HTTPStatusError("planted", request=request, response=httpx2.Response(status))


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
