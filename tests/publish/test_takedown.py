"""After a push, the Hub's current revision holds nothing that was withdrawn, in any config."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from helpers import build, cli, contents, outside, photo, textured, tiles, voc, within, write
from loopback_hub import NO_VIEWER, Repo
from pushing import REPO, everything_in, ids_on_hub, push, rows_in, sent

from structdamage import UserError
from structdamage.dataset.manifest import write_manifest
from structdamage.dataset.reader import Dataset

SECRET = "Cracked/SECRET.jpg"
OTHERS = {f"main/{name}" for name in tiles([1, 2])}
SURVEY = {f"survey/{name}" for name in tiles(range(10, 16))}


def settings(license="CC-BY-4.0", config="survey", exclude=(), more=""):
    text = f'license = "{license}"\nconfig = "{config}"\nexclude = {list(exclude)}\n{more}'
    return {"survey/source.toml": text}


MAIN = within("main", tiles([1, 2]) | {"source.toml": 'license = "MIT"'})
FILES = MAIN | within("survey", tiles(range(10, 16)) | {SECRET: photo(9)}) | settings()


def as_withdrawn(out, sha256):
    """Record the excluded files as those that were withdrawn with this content."""
    entries = Dataset(out).entries()
    changes = {"reason": "withdrawn: by source.toml", "source_sha256": sha256}
    entries = [
        msgspec.structs.replace(entry, **changes) if entry.status == "rejected" else entry
        for entry in entries
    ]
    write_manifest(out / "manifest.parquet", entries)
    return out


def test_a_config_goes_when_its_source_moves_to_another(remote, tmp_path):
    remote.push(build(tmp_path, FILES).out)
    result = remote.push(build(tmp_path, settings(config="structdamage", exclude=[SECRET])).out)
    rows = rows_in(remote.files)
    assert rows.keys() == OTHERS | SURVEY
    assert {row["config"] for row in rows.values()} == {"structdamage"}
    assert result["removed"] == 1


@pytest.mark.parametrize("configs", [[], "structdamage"])
@pytest.mark.parametrize("config", ["survey", "structdamage", "third"])
def test_a_source_that_is_made_proprietary_goes_from_any_config(remote, tmp_path, config, configs):
    remote.push(build(tmp_path, FILES).out)
    result = remote.push(build(tmp_path, settings("proprietary", config)).out, configs=configs)
    assert rows_in(remote.files).keys() == OTHERS
    assert b"survey" not in everything_in(remote.files)
    assert result["removed"] == 7


def test_an_excluded_row_goes_from_a_config_that_is_not_pushed_and_none_is_added(hub, tmp_path):
    push(hub, build(tmp_path, FILES).out)
    out = build(tmp_path, settings(exclude=[SECRET]) | {"survey/Cracked/new.jpg": photo(30)}).out
    result = push(hub, out, "--config", "structdamage")
    assert rows_in(sent(hub)).keys() == OTHERS | SURVEY
    assert ids_on_hub(hub)["survey"] == sorted(SURVEY)
    assert b"SECRET" not in everything_in(sent(hub))
    assert photo(9)[-200:] not in everything_in(sent(hub))
    assert (result["removed"], result["staying"]) == (1, {"survey": 6})
    info = json.loads(sent(hub)["structdamage.json"])
    counts = {e["name"]: sum(e["rows"].values()) for e in info["class_splits"][-3:]}
    assert counts == {"all": 6, "crack": 3, "undamaged": 3}
    assert sum(shard["damage_types"].get("crack", 0) for shard in info["shards"]) == 1 + 3


def test_the_tiles_of_an_excluded_photo_go(remote, tmp_path):
    remote.push(build(tmp_path, FILES | settings(more="tile = 32")).out)
    assert b"SECRET.jpg#x=" in everything_in(remote.files)
    out = build(tmp_path, settings(exclude=[SECRET], more="tile = 32")).out
    remote.push(out, configs="structdamage")
    assert b"SECRET" not in everything_in(remote.files)
    assert {name.partition("#")[0] for name in rows_in(remote.files)} == OTHERS | SURVEY


def test_a_withdrawn_picture_is_found_under_its_earlier_name(remote, tmp_path):
    first = build(tmp_path, FILES)
    remote.push(first.out)
    (tmp_path / "raw/survey" / SECRET).rename(tmp_path / "raw/survey/Cracked/renamed.jpg")
    out = build(tmp_path, settings(exclude=["Cracked/renamed.jpg"])).out
    as_withdrawn(out, first.rows[f"survey/{SECRET}"].source_sha256)
    remote.push(out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY


def test_a_withdrawn_picture_takes_its_crop_along_although_that_is_deleted(remote, tmp_path):
    whole = textured(77, (400, 300))
    pictures = {"Cracked/whole.png": whole, "Cracked/crop.png": whole[100:228, 50:178]}
    first = build(tmp_path, FILES | within("survey", pictures))
    remote.push(first.out)
    (tmp_path / "raw/survey/Cracked/crop.png").unlink()
    out = build(tmp_path, settings(exclude=["Cracked/whole.png"])).out
    as_withdrawn(out, first.rows["survey/Cracked/whole.png"].source_sha256)
    remote.push(out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY | {f"survey/{SECRET}"}


def test_a_file_that_is_excluded_and_deleted_goes(remote, tmp_path):
    remote.push(build(tmp_path, FILES).out)
    (tmp_path / "raw/survey" / SECRET).unlink()
    remote.push(build(tmp_path, settings(exclude=[SECRET])).out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY


def test_a_copy_in_another_builds_source_is_named(hub, tmp_path):
    first = build(tmp_path / "1", within("survey", {SECRET: photo(9)}) | settings())
    push(hub, first.out)
    excluding = {"main/a.jpg": photo(9), "main/source.toml": 'license = "MIT"\nexclude = ["a.jpg"]'}
    out = build(tmp_path / "2", MAIN | excluding).out
    as_withdrawn(out, first.rows[f"survey/{SECRET}"].source_sha256)
    assert f"survey/{SECRET} stays on the Hub" in cli("push", out, REPO, env=hub.env).stderr
    assert rows_in(sent(hub)).keys() == OTHERS | {f"survey/{SECRET}"}


def test_skipping_a_draft_costs_only_its_name(remote, tmp_path):
    remote.push(build(tmp_path, FILES | {"survey/drafts/DRAFT.jpg": photo(9)}).out)
    assert b"DRAFT" in everything_in(remote.files)
    remote.push(build(tmp_path, settings(exclude=["drafts/*"])).out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY | {f"survey/{SECRET}"}
    assert b"DRAFT" not in everything_in(remote.files)


def test_new_terms_reach_a_config_that_is_not_pushed(remote, tmp_path):
    files = FILES | settings(config="structdamage")
    files["main/source.toml"] += '\nconfig = "main"'
    remote.push(build(tmp_path, files).out)
    assert b"config_name: commercial" in remote.files["README.md"]
    out = build(tmp_path, settings("CC-BY-NC-4.0", "structdamage")).out
    result = remote.push(out, configs="main")
    terms = {
        (r["source"], r["license"], r["commercial_use"]) for r in rows_in(remote.files).values()
    }
    assert terms == {("main", "MIT", True), ("survey", "CC-BY-NC-4.0", False)}
    assert b"config_name: commercial" not in remote.files["README.md"]
    assert b"CC-BY-4.0" not in everything_in(remote.files)
    assert result["removed"] == 0


def test_a_row_that_is_traced_to_a_private_photo_since_goes(remote, tmp_path):
    whole = textured(77, (400, 300))
    remote.push(build(tmp_path, FILES | {"survey/Cracked/crop.png": whole[100:228, 50:178]}).out)
    remote.push(build(tmp_path, {"private/whole.png": whole}).out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY | {f"survey/{SECRET}"}


def test_what_a_private_source_gave_to_other_rows_goes_with_it(remote, tmp_path):
    files = {"metu/Positive/1.jpg": photo(20), "metu/Positive/2.jpg": photo(21)}
    files |= {"survey/1.jpg": photo(20), "survey/1.xml": voc("crack"), "survey/2.jpg": photo(21)}
    remote.push(build(tmp_path, files | settings()).out)
    assert rows_in(remote.files)["metu/Positive/1.jpg"]["has_boxes"]
    other = {"other/1.jpg": photo(1), "other/source.toml": 'license = "MIT"\nconfig = "other"'}
    remote.push(build(tmp_path, other | settings("proprietary")).out, configs="other")
    assert rows_in(remote.files).keys() == {"metu/Positive/2.jpg", "other/1.jpg"}
    assert b"survey" not in everything_in(remote.files).replace(b"Ground survey camera", b"")


def test_everything_can_be_taken_down_and_published_again(hub, tmp_path):
    push(hub, build(tmp_path, within("survey", tiles([1, 2])) | settings()).out)
    out = build(tmp_path, settings("proprietary")).out
    assert "Without --dry-run, any" in push(hub, out, "--dry-run", status=2)
    assert push(hub, out)["removed"] == 2
    assert rows_in(sent(hub)) == {}
    assert b"survey" not in everything_in(sent(hub))
    assert "has no rows" in cli("audit", REPO, env=hub.env).stderr
    load = f"try: datasets.load_dataset('{REPO}')\nexcept FileNotFoundError: print('true')"
    assert outside(NO_VIEWER + load, tmp_path, hub.env)
    assert "None is on the Hub" in push(hub, out, status=2)
    push(hub, build(tmp_path, settings()).out)
    assert len(rows_in(sent(hub))) == 2


def test_nothing_to_share_makes_no_repository(remote, tmp_path):
    with pytest.raises(UserError, match="No row of a may be passed on"):
        remote.push(build(tmp_path, within("a", tiles([1]))).out)
    assert ("dataset", remote.name) not in remote.hub.repos


def test_restricted_rows_in_a_private_repository_are_not_dropped_by_a_slip(remote, tmp_path):
    out = build(tmp_path, FILES | settings("proprietary")).out
    remote.push(out, private=True, include_restricted=True)
    with pytest.raises(UserError, match="Add --private --include-restricted"):
        remote.push(out)
    assert remote.push(out, configs="structdamage")["staying"] == {"survey": 7}
    remote.repo.private = False
    remote.push(out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS


def test_what_the_build_does_not_know_stays_until_it_is_removed(remote, tmp_path):
    remote.push(build(tmp_path / "1", FILES).out)
    out = build(tmp_path / "2", MAIN | {"survey/notes.txt": "no pictures, no licence"}).out
    result = remote.push(out)
    assert (result["staying"], result["clear_history"]) == ({"survey": 7}, [])
    assert remote.push(out, remove="survey")["removed"] == 7
    assert rows_in(remote.files).keys() == OTHERS


def test_a_source_that_moved_to_a_config_that_is_not_pushed_is_not_lost(remote, tmp_path):
    remote.push(build(tmp_path, FILES | settings(config="structdamage")).out)
    with pytest.raises(UserError, match="Add --config survey"):
        remote.push(build(tmp_path, settings()).out, configs="structdamage")


@pytest.mark.parametrize(("new_name", "removed"), [("raw/survey/Cracked/a.jpg", 0), ("a.jpg", 1)])
def test_a_deleted_picture_counts_as_removed_and_a_renamed_one_does_not(
    remote, tmp_path, new_name, removed
):
    remote.push(build(tmp_path, FILES).out)
    (tmp_path / "raw/survey" / SECRET).rename(tmp_path / new_name)
    result = remote.push(build(tmp_path).out)
    assert (result["removed"], bool(result["clear_history"])) == (removed, bool(removed))


def test_a_row_goes_from_a_repository_of_format_version_1(remote, shared, tmp_path):
    earlier = contents(shared / "format-1/structdamage")
    remote.hub.repos["dataset", remote.name] = Repo(True, [("1" * 40, "version 1", earlier)])
    source = shutil.copytree(shared / "format-1/raw/synthetic-yolo", tmp_path / "copy")
    files = within("synthetic-yolo", contents(source))
    files["synthetic-yolo/source.toml"] = (
        b'exclude = ["images/3.jpg"]\n' + files["synthetic-yolo/source.toml"]
    )
    write(tmp_path / "raw", within("survey", tiles([10])) | settings())
    assert remote.push(build(tmp_path, files).out, configs="survey")["removed"] == 1
    rows = rows_in(remote.files)
    assert "synthetic-yolo/images/3.jpg" not in rows
    assert len(rows) == 120 - 1 + 1


def test_the_printed_commands_clear_the_history(hub, tmp_path):
    first = push(hub, build(tmp_path, FILES).out, "--tag", "v1")["commit"]
    repo = hub.repos["dataset", REPO]
    repo.refs = dict.fromkeys(["refs/convert/parquet", "refs/heads/old", "refs/pr/3"], first)
    out = build(tmp_path, settings(exclude=[SECRET])).out
    output = cli("push", out, REPO, "--tag", "v2", env=hub.env).stdout
    assert "Pictures removed from its current revision: 1." in output
    assert "Close pull request 3" in output
    del repo.refs["refs/pr/3"]

    def is_reachable():
        return any(b"SECRET" in everything_in(files) for files in repo.reachable())

    assert is_reachable()
    script = output.partition("an earlier revision:\n")[2]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["sh", "-ec", script], env=hub.env | {"PATH": path}, check=True)
    assert not is_reachable()
    push(hub, out, "--tag", "v2")
    assert rows_in(repo.at("v2")[1]).keys() == OTHERS | SURVEY


def test_a_file_that_was_renamed_excluded_and_deleted_goes_from_an_unpushed_config(
    remote, tmp_path
):
    remote.push(build(tmp_path, FILES).out)
    renamed = (tmp_path / "raw/survey" / SECRET).rename(tmp_path / "raw/survey/Cracked/new.jpg")
    build(tmp_path, settings(exclude=["Cracked/new.jpg"]))
    renamed.unlink()
    remote.push(build(tmp_path).out, configs="structdamage")
    assert rows_in(remote.files).keys() == OTHERS | SURVEY
