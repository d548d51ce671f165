"""The user's cache stays within its bound, and a running job keeps its files."""

import os
import subprocess
import sys
import time

import pytest
from helpers import write

from structdamage import UserError
from structdamage.caching import Lease, prune

OLD, MIDDLE, NEW = (digit * 16 for digit in "abc")
HOLD_AND_WAIT = """
import sys
from pathlib import Path
from structdamage.caching import Lease

lease = Lease()
lease.hold([Path(sys.argv[1])])
print("held", flush=True)
input()
"""


def age(path, days):
    then = time.time() - days * 24 * 3600
    os.utime(path, (then, then))


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """Three entries of 1,000 bytes."""
    monkeypatch.setenv("STRUCTDAMAGE_CACHE", str(tmp_path))
    entries = [f"points/{OLD}.points", f"pixels/{MIDDLE}.pixels", f"pixels/{NEW}.pixels"]
    for name, days in zip(entries, (3, 2, 1)):
        keys = name.partition(".")[0] + ".keys"
        write(tmp_path, {name: bytes(900), keys: bytes(100)})
        age(tmp_path / name, days)
        age(tmp_path / keys, days)
    return tmp_path


@pytest.fixture
def left_within(cache, monkeypatch):
    def pruned(bound_bytes):
        monkeypatch.setenv("STRUCTDAMAGE_CACHE_GB", str(bound_bytes / 1e9))
        prune()
        stems = sorted(path.stem for path in cache.glob("p*/*"))
        assert stems[::2] == stems[1::2]  # both files of an entry, or neither
        return stems[::2]

    return pruned


@pytest.mark.parametrize(
    ("bound_bytes", "left"), [(3001, [OLD, MIDDLE, NEW]), (2500, [MIDDLE, NEW]), (1001, [NEW])]
)
def test_the_least_recently_used_go_first(left_within, bound_bytes, left):
    assert left_within(bound_bytes) == left


def test_holding_an_entry_counts_as_using_it(cache, left_within):
    with Lease() as lease:
        lease.hold([cache / f"points/{OLD}.points"])
    assert left_within(1500) == [OLD]


@pytest.mark.parametrize("held", ["points", f"points/{OLD}.points"])
def test_what_is_held_stays_beyond_the_bound(cache, left_within, held):
    with Lease() as lease:
        lease.hold([cache / held])
        assert left_within(0) == [OLD]
    assert left_within(0) == []


def test_another_job_holds_its_entry_until_it_is_killed(cache, left_within):
    command = [sys.executable, "-c", HOLD_AND_WAIT, cache / f"pixels/{MIDDLE}.pixels"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        assert left_within(0) == [MIDDLE]
        job.kill()
    assert left_within(0) == []
    assert not list(cache.glob("leases/*.held"))


@pytest.mark.parametrize(
    ("name", "stays"),
    [
        ("notes.keys", True),
        (f"{OLD}.jpg", True),
        (f".{'0' * 32}.partial", True),  # still being written
        (f"{OLD}.pixels", False),  # of the first release
    ],
)
def test_only_our_own_finished_files_go(cache, left_within, name, stays):
    write(cache, {name: "x"})
    left_within(0)
    assert (cache / name).exists() == stays


@pytest.mark.parametrize("bound", ["20 GB", "-1", "nan"])
def test_a_bound_that_is_no_size_is_explained(cache, monkeypatch, bound):
    monkeypatch.setenv("STRUCTDAMAGE_CACHE_GB", bound)
    with pytest.raises(UserError, match="a number of gigabytes"):
        prune()
