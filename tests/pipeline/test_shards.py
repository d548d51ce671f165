"""Shards are named after their bytes, repaired when damaged, and flushed before they count."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import Built, build, cli, contents, tarred, tiles, within, write

import structdamage
from structdamage import UserError

FILES = within("a", tiles(range(10)) | {"source.toml": 'license = "CC-BY-4.0"'})


def largest_shard(out):
    return max(out.glob("data/*/*/*"), key=lambda path: path.stat().st_size)


def zero_a_block(path):
    """Inside the pictures, leaving the size and the time of modification."""
    status = path.stat()
    with path.open("r+b") as file:
        file.seek(path.read_bytes().index(b"\xff\xd8\xff") + 700)
        file.write(bytes(256))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def test_the_description_and_the_name_hold_each_shards_checksum(demo):
    for shard in Built(demo).info["shards"]:
        assert shard["sha256"] == hashlib.sha256((demo / shard["path"]).read_bytes()).hexdigest()
        assert shard["path"].endswith(f"-{shard['sha256'][:16]}.parquet")


@pytest.mark.parametrize("damage", [zero_a_block, lambda path: path.write_bytes(b"")])
@pytest.mark.parametrize("keeps_cache", [True, False])
def test_a_damaged_shard_is_never_pushed_and_a_rebuild_repairs_it(tmp_path, damage, keeps_cache):
    out = build(tmp_path, FILES).out
    before = contents(out)
    damage(largest_shard(out))
    with pytest.raises(UserError, match="is damaged. Run `structdamage build` again"):
        structdamage.push(out, "org/name", dry_run=True)
    if not keeps_cache:
        shutil.rmtree(out / ".cache")
    assert contents(build(tmp_path).out) == before


def test_a_rebuild_finds_damage_by_itself(tmp_path):
    out = build(tmp_path, FILES).out
    before = contents(out)
    zero_a_block(largest_shard(out))
    assert contents(build(tmp_path).out) == before


def test_damage_that_changed_no_time_is_repaired_once_a_push_has_found_it(tmp_path, monkeypatch):
    def without_change_time(path):
        return (path.stat().st_size, path.stat().st_mtime_ns) if path.exists() else None

    monkeypatch.setattr("structdamage.harmonize.last_build.file_stamp", without_change_time)
    monkeypatch.setattr("structdamage.harmonize.shards.writing.file_stamp", without_change_time)
    out = build(tmp_path, FILES).out
    before = contents(out)
    zero_a_block(largest_shard(out))
    with pytest.raises(UserError, match="is damaged"):
        structdamage.push(out, "org/name", dry_run=True)
    assert contents(build(tmp_path).out) == before


def test_a_damaged_shard_of_format_version_1_is_not_pushed(shared, tmp_path):
    out = write(tmp_path, contents(shared / "format-1/structdamage"))
    zero_a_block(next(out.glob("data/*/train/synthetic-tiles-*")))
    with pytest.raises(UserError, match="is damaged"):
        structdamage.push(out, "org/name", dry_run=True)


def test_a_damaged_shard_is_not_exported(tmp_path):
    out = build(tmp_path, FILES).out
    zero_a_block(largest_shard(out))
    with pytest.raises(UserError, match="is damaged"):
        structdamage.export(out, format="imagefolder", out=tmp_path / "export")


def test_a_damaged_shard_does_not_stand_in_for_raw_files_that_are_gone(tmp_path):
    out = build(tmp_path, FILES).out
    shutil.rmtree(tmp_path / "raw/a")
    zero_a_block(largest_shard(out))
    with pytest.raises(UserError, match="is damaged"):
        build(tmp_path, within("b", tiles([20])), ["b"])


def test_an_archive_that_was_damaged_in_the_cache_is_unpacked_again(tmp_path):
    out = build(tmp_path, {"a/all.tar.gz": tarred(tiles(range(10)))}).out
    before = contents(out)
    zero_a_block(next(out.rglob("*.pack")))
    shutil.rmtree(out / "data")
    with pytest.raises(UserError, match="was damaged, and is now gone"):
        build(tmp_path)
    assert contents(build(tmp_path).out) == before


def test_an_unchanged_build_removes_what_a_killed_one_left(tmp_path):
    out = build(tmp_path, FILES).out
    before = sorted(out.rglob("*"))
    partial = f".{'0' * 32}.partial"
    folders = ["", "data/structdamage/train/", ".cache/structdamage/cache/"]
    write(out, {folder + partial: "x" for folder in folders})
    write(out, {f"data/structdamage/train/a-{'0' * 16}.parquet": "x"})
    assert sorted(build(tmp_path).out.rglob("*")) == before


def test_new_code_redoes_only_what_it_can_change(tmp_path):
    package = tmp_path / "code/structdamage"
    shutil.copytree(Path(structdamage.__file__).parent, package)
    write(tmp_path / "raw", FILES)
    out = tmp_path / "structdamage"

    def build_after_adding(text, file):
        """The names and times of the scans and of the shards."""
        with (package / file).open("a") as code:
            code.write(text)
        done = cli("build", cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(package.parent)})
        assert done.returncode == 0, done.stderr
        patterns = ("*.scan", "data/*/*/*")
        return [{path: path.stat().st_mtime_ns for path in out.rglob(each)} for each in patterns]

    scans, shards = build_after_adding("", "pipeline.py")
    assert build_after_adding("A new line.", "cards/templates/dataset_card.md") == [scans, shards]
    assert (out / "README.md").read_text().endswith("A new line.")
    assert build_after_adding("# A comment", "harmonize/shards/writing.py") == [scans, shards]
    new_scans, new_shards = build_after_adding("# A comment", "imaging/decode.py")
    assert new_scans.keys().isdisjoint(scans)
    assert new_shards == shards


LOGGING_BUILD = """
import os, sys, structdamage
log = open("log", "a", buffering=1)  # the workers write to it too
os.fsync = lambda descriptor: log.write(f"flush {os.readlink(f'/proc/self/fd/{descriptor}')}\\n")
def hook(event, paths):
    if event == "os.rename":
        log.write(f"rename {paths[0]} {paths[1]}\\n")
    elif event == "os.remove":
        log.write(f"remove {paths[0]}\\n")
sys.addaudithook(hook)
structdamage.build()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_each_step_of_a_commit_is_on_the_disk_before_the_next(tmp_path):
    out = build(tmp_path, FILES).out
    old_shards = set(out.glob("data/*/*/*"))
    write(tmp_path / "raw/a", tiles(range(10, 20)))
    subprocess.run([sys.executable, "-c", LOGGING_BUILD], cwd=tmp_path, check=True)
    log = (tmp_path / "log").read_text().splitlines()
    work = out / ".cache/structdamage"
    commit = log.index(f"rename {work}/staged {work}/committed")

    shards = set(out.glob("data/*/*/*"))
    for shard in shards - old_shards:
        (rename,) = (at for at, line in enumerate(log) if line.endswith(f".partial {shard}"))
        assert f"flush {log[rename].split()[1]}" in log[:rename]
        assert f"flush {shard.parent}" in log[rename:commit]
    for path in out.glob("[!.]*.*"):
        assert f"flush {work}/staged/{path.name}" in log[:commit]
    assert f"flush {work}/staged" in log[:commit]
    assert log[commit + 1] == f"flush {work}"
    last_move = max(
        at for at, line in enumerate(log) if line.startswith(f"rename {work}/committed")
    )
    first_removal = min(log.index(f"remove {shard}") for shard in old_shards - shards)
    assert f"flush {out}" in log[last_move:first_removal]
    # Scans have checksums instead. Points are too large to check whenever they are listed.
    for line in log:
        if line.startswith(f"rename {work}/cache"):
            _, partial, final = line.split()
            assert (f"flush {partial}" in log) == final.endswith(".points")
