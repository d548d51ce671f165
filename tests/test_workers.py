"""Workers that cannot start, and a cluster that goes away."""

import json
import os
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import pytest
from helpers import build, tiles, within, write

from structdamage import UserError, workers
from structdamage.workers import Workers


@pytest.mark.parametrize(("platform", "count"), [("win32", 61), ("darwin", 96)])
def test_windows_gets_no_more_processes_than_it_allows(monkeypatch, platform, count):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        patch.setattr(workers.os, "cpu_count", lambda: 96)
        counts = [Workers().count, Workers(96).count]
    assert counts == [count, count]


SPAWNING_SCRIPT = """
import structdamage, structdamage.workers
structdamage.workers._START_METHOD = "spawn"
if {condition}:
    print(structdamage.build(workers=1).sources["a"])
"""


def run_with_spawned_workers(folder, condition):
    script = write(folder, {"script.py": SPAWNING_SCRIPT.format(condition=condition)}) / "script.py"
    return subprocess.run([sys.executable, script], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("condition", ["True", "__name__ == '__main__'"])
def test_spawned_workers_do_not_run_the_users_script(tmp_path, condition):
    write(tmp_path / "raw", within("a", tiles(range(2))))
    assert run_with_spawned_workers(tmp_path, condition).stdout.count("kept=2") == 1


def test_no_picture_is_blamed_for_workers_that_cannot_start(tmp_path, monkeypatch):
    monkeypatch.setattr("structdamage.workers._start_worker", lambda: os._exit(1))
    with pytest.raises(UserError, match="end as soon as they start"):
        build(tmp_path, within("a", tiles(range(2))))


@pytest.fixture
def cluster(tmp_path):
    """The address of a scheduler on loopback, its process and that of its one worker."""
    with ExitStack() as stack:

        def start(*arguments):
            local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        file = tmp_path / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", file)
        worker = start("worker", "--no-nanny", "--nthreads", "1", "--scheduler-file", file)
        while not (file.exists() and file.read_text().endswith("}")):
            assert scheduler.poll() is None
            time.sleep(0.05)
        yield json.loads(file.read_text())["address"], scheduler, worker


@pytest.mark.parametrize("delay_s", [None, 0.5], ids=["between tasks", "during a task"])
def test_a_dead_scheduler_is_explained(cluster, delay_s):
    address, scheduler, _ = cluster
    with pytest.raises(UserError, match="no longer answers"), Workers(scheduler=address) as pool:
        if delay_s:
            threading.Timer(delay_s, scheduler.kill).start()
        else:
            scheduler.kill()
            time.sleep(0.5)
        pool.map(time.sleep, [30, 30], "Sleeping")


def test_the_last_workers_death_is_announced_and_then_ends_the_command(
    cluster, monkeypatch, caplog
):
    address, _, worker = cluster
    monkeypatch.setattr(workers, "_WAIT_FOR_A_WORKER_S", 1)
    with pytest.raises(UserError, match="dask worker tcp:"), Workers(scheduler=address) as pool:
        threading.Timer(0.5, worker.kill).start()
        pool.map(time.sleep, [30], "Sleeping")
    assert "no worker left" in caplog.text
