"""Whatever goes wrong, the result is a correct dataset or a clear error, and the old one is whole."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from helpers import Built, build, cli, contents, encode, photo, tiles, within, write

import structdamage
from structdamage import UserError
from structdamage.dataset.folder import DatasetFolder
from structdamage.matching import batches

OLD, NEW = within("a", tiles(range(4))), within("b", tiles(range(4, 8)))

KILLED_AT_RENAME = """
import itertools, os, sys, structdamage
budget, parent = itertools.count(int(sys.argv[1]), -1), os.getpid()
def hook(event, _):
    if event == "os.rename" and os.getpid() == parent and not next(budget):
        os.kill(parent, 9)
sys.addaudithook(hook)
structdamage.build()
"""


def files_in_card(out):
    lines = (out / "README.md").read_text().splitlines()
    return {
        name: (out / name).read_bytes()
        for line in lines
        if (name := line.strip(" -")).startswith("data/")
    }


def test_a_kill_at_any_rename_leaves_a_whole_dataset_and_the_next_build_is_clean(tmp_path):
    out = build(tmp_path, OLD).out
    before, saved = files_in_card(out), shutil.copytree(out, tmp_path / "saved")
    clean, after = contents(build(tmp_path, NEW | within("a", tiles([9]))).out), files_in_card(out)
    for survived in itertools.count():
        shutil.rmtree(out)
        shutil.copytree(saved, out)
        command = [sys.executable, "-c", KILLED_AT_RENAME, str(survived)]
        status = subprocess.run(command, cwd=tmp_path).returncode
        assert status in (0, -signal.SIGKILL)
        assert files_in_card(out) in (before, after)
        assert sum(finding.rows for finding in structdamage.audit(out).findings) in (4, 9)
        assert contents(build(tmp_path).out) == clean
        if status == 0:
            break
    assert survived > 10


@pytest.mark.parametrize("every_time", [True, False])
def test_a_crash_in_a_worker_costs_at_most_its_file(tmp_path, monkeypatch, every_time):
    decode, crashed = batches.decode_luma, tmp_path / "crashed"

    def crashing(data, at_least):
        if data == OLD["a/Cracked/1.jpg"] and (every_time or not crashed.exists()):
            crashed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return decode(data, at_least)

    monkeypatch.setattr(batches, "decode_luma", crashing)
    built = build(tmp_path, OLD | NEW)
    assert crashed.exists() and len(built.rows) == 8 - every_time
    assert ("a/Cracked/1.jpg" not in built.rows) == ("decoder-crash" in built.advice) == every_time


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_build_takes_its_workers_along(tmp_path, stop):
    before = contents(build(tmp_path, OLD).out)
    write(tmp_path / "raw", NEW)
    stall = (
        "import time, structdamage.matching.batches as b; b.decode_luma = lambda *_: time.sleep(60)"
    )
    command = [sys.executable, "-c", f"{stall}; from structdamage.cli import main; main()", "build"]
    listening = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731
    with psutil.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=listening
    ) as process:
        while not (workers := process.children()):
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=20)[1] and process.returncode
    _, alive = psutil.wait_procs(workers, timeout=3)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in alive)
    assert contents(tmp_path / "structdamage") == before and len(build(tmp_path).rows) == 8


@pytest.mark.parametrize("room", [3000, 12_000])
def test_a_disk_that_takes_no_more(tmp_path, room):
    before = files_in_card(out := build(tmp_path, OLD).out)
    write(tmp_path / "raw", NEW)
    done = cli(
        "build",
        cwd=tmp_path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert (
        done.returncode == 2 and "File too large" in done.stderr and "Traceback" not in done.stderr
    )
    assert files_in_card(out) == before and len(build(tmp_path).rows) == 8


def test_two_builds_into_one_folder(tmp_path):
    with DatasetFolder(build(tmp_path, OLD).out).claimed():
        done = cli("build", cwd=tmp_path)
    assert done.returncode == 2 and "Another build is writing" in done.stderr


def test_a_file_that_changes_under_the_build_is_never_stored(tmp_path, monkeypatch):
    from structdamage import pipeline as module

    arrange = module.arrange
    monkeypatch.setattr(
        module,
        "arrange",
        lambda *a, **k: write(tmp_path / "raw", {"a/Cracked/1.jpg": photo(9)}) and arrange(*a, **k),
    )
    with pytest.raises(UserError, match="a/Cracked/1.jpg is needed"):
        build(tmp_path, OLD)


def test_the_limits_under_a_cap_on_memory(tmp_path):
    ramp = np.add.outer(np.arange(8660) // 70, np.arange(11550) // 90).astype(np.uint8)
    write(
        tmp_path / "raw/a",
        {"100-megapixels.jpg": encode(ramp, "JPEG"), "bomb.png": np.zeros((16000, 16000), bool)},
    )
    with (tmp_path / "raw/a/huge.jpg").open("wb") as file:
        file.truncate(3 << 30)
    cap = lambda: resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))  # noqa: E731
    assert (
        cli(
            "build",
            "--workers",
            1,
            cwd=tmp_path,
            preexec_fn=cap,
            timeout=120,
            env=os.environ | {"OMP_NUM_THREADS": "1"},
        ).returncode
        == 0
    )
    reasons = {
        name: entry.reason for name, entry in Built(tmp_path / "structdamage").manifest.items()
    }
    assert reasons == {
        "a/100-megapixels.jpg": None,
        "a/bomb.png": "too-large: over 250 megapixels; cut it into parts",
        "a/huge.jpg": "too-large: over 2 GiB; split it",
    }


def test_dask_gives_the_same_bytes_although_a_worker_is_killed(tmp_path, demo):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **loopback
    ) as cluster:
        command = [sys.executable, "-m", "structdamage", "build", "--raw", demo.parent / "raw"]
        with subprocess.Popen(
            [*command, "--scheduler", cluster.scheduler_address], cwd=tmp_path
        ) as process:
            while process.poll() is None and not list(tmp_path.rglob("*.scan")):
                time.sleep(0.002)
            os.kill(cluster.workers[0].pid, signal.SIGKILL)
            assert process.poll() is None
        assert process.returncode == 0
    assert contents(tmp_path / "structdamage") == contents(demo)
