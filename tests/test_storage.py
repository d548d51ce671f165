"""Whole files, what killed writers leave, the cache, and which code invalidates it."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import grimp
import pytest

from structdamage import storage
from structdamage.storage import Cache, code_files, remove_abandoned, whole_file, whole_folder

PACKAGE = Path(storage.__file__).parent
KILLED_WHILE_WRITING = """
import os, pathlib, structdamage.storage as storage
with storage.{call} as partial:
    (partial / "a" if partial.is_dir() else partial).write_text("half")
    os.kill(os.getpid(), 9)
"""


def in_another_process(code, folder):
    subprocess.run([sys.executable, "-c", code], cwd=folder, env=os.environ | {"TMPDIR": folder})


@pytest.mark.parametrize(
    "call",
    ["whole_file(pathlib.Path('old'))", "whole_folder(pathlib.Path('old'))", "scratch_folder()"],
)
@pytest.mark.parametrize("next_writer", [whole_file, whole_folder])
def test_the_next_writer_removes_what_a_killed_one_left(tmp_path, call, next_writer):
    in_another_process(KILLED_WHILE_WRITING.format(call=call), tmp_path)
    assert list(tmp_path.glob(".*.partial"))
    with next_writer(tmp_path / "new") as partial:
        partial.touch()
    assert os.listdir(tmp_path) == ["new"]


def test_what_an_earlier_release_left_goes_too_and_users_files_stay(tmp_path):
    (tmp_path / f".coco.{'0' * 32}.partial").mkdir()
    (tmp_path / ".mine.partial").touch()
    remove_abandoned(tmp_path)
    assert os.listdir(tmp_path) == [".mine.partial"]


def test_a_living_writer_is_left_alone(tmp_path):
    sweep = "import pathlib, structdamage.storage as s; s.remove_abandoned(pathlib.Path())"
    with whole_file(tmp_path / "file") as partial:
        partial.write_text("whole")
        remove_abandoned(tmp_path)
        in_another_process(sweep, tmp_path)
    assert (tmp_path / "file").read_text() == "whole"


@pytest.mark.parametrize(("durable", "flushes"), [(True, 2), (False, 0)])
def test_only_a_durable_file_is_flushed(tmp_path, monkeypatch, durable, flushes):
    calls = []
    monkeypatch.setattr(os, "fsync", calls.append)
    with whole_file(tmp_path / "file", durable=durable) as partial:
        partial.touch()
    assert len(calls) == flushes


def test_macos_flushes_the_drive_too(tmp_path, monkeypatch):
    commands = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        patch.setattr("fcntl.F_FULLFSYNC", 51, raising=False)
        patch.setattr("fcntl.fcntl", lambda _, command: commands.append(command))
        storage.flush_folder(tmp_path)
    assert commands == [51]


def test_a_file_system_that_cannot_flush_is_no_error_but_a_failing_one_is(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(codes.pop(0), "planted")

    codes = [errno.EINVAL, errno.EIO]
    monkeypatch.setattr(os, "fsync", fail)
    storage.flush_folder(tmp_path)
    with pytest.raises(OSError, match="planted"):
        storage.flush_folder(tmp_path)


def test_windows_waits_for_a_file_that_is_open(tmp_path, monkeypatch):
    def replace(*paths):
        tries.append(paths)
        if len(tries) < 3:
            raise PermissionError

    tries = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        patch.setattr(os, "replace", replace)
        storage.replace(tmp_path / "a", tmp_path / "b")
    assert len(tries) == 3


@pytest.mark.parametrize("damage", [lambda _: b"", lambda data: data.replace(b"xx", b"\0\0")])
def test_a_damaged_cache_entry_counts_as_missing(tmp_path, damage):
    cache = Cache(tmp_path)
    cache.save("entry", b"x" * 100)
    assert cache.load("entry", bytes) == b"x" * 100
    (tmp_path / "entry").write_bytes(damage((tmp_path / "entry").read_bytes()))
    assert cache.load("entry", bytes) is None


def test_the_code_version_covers_all_that_a_scan_or_a_comparison_imports():
    graph = grimp.build_graph("structdamage", cache_dir=None)
    modules = set()
    for name in ("harmonize.scanning.snapshots", "matching.duplicates"):
        modules |= {f"structdamage.{name}", *graph.find_upstream_modules(f"structdamage.{name}")}
    needed = {PACKAGE.joinpath(*name.split(".")[1:]).with_suffix(".py") for name in modules}
    # Single files at the top are plumbing, and packages have no code of their own.
    needed = {path for path in needed if path.exists() and path.parent != PACKAGE}
    assert needed - set(code_files(*storage._BUILD_CODE, without=storage._NOT_SCANNING)) == set()
