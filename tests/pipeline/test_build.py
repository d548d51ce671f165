"""The built folder: what `datasets` reads from it, and how it changes."""

import json
import os
import shutil

import pytest
from helpers import Built, build, build_own, cli, contents, outside, photo, tiles, within, write

from structdamage import UserError
from structdamage.dataset.schema import COLUMNS
from structdamage.harmonize.scanning import snapshots

TWO = within("a", tiles(range(10))) | within("b", tiles(range(8, 20)))


def test_datasets_loads_every_config_without_our_package(tmp_path, demo):
    (tmp_path / "structdamage").symlink_to(demo)
    loaded = outside(
        """
from datasets import get_dataset_config_names, load_dataset
result = {}
for name in get_dataset_config_names("structdamage"):
    whole, stream = (load_dataset("structdamage", name, streaming=s) for s in (False, True))
    assert all(list(stream[split]) == list(whole[split]) for split in whole)
    rows = [row for split in whole.values() for row in split]
    nulls = any(value is None for row in rows for value in row.values())
    result[name] = [list(rows[0]), len(rows), nulls]
default = load_dataset("structdamage", split="train")
result["labels"] = default.features["label"].names
only = load_dataset("structdamage", "commercial", split="train", filters=[("damaged", "==", True)])
result["filtered"] = sorted(set(only["commercial_use"]))
print(json.dumps(result))""",
        tmp_path,
    )
    assert loaded == {
        "structdamage": [list(COLUMNS), 120, True],
        "commercial": [list(COLUMNS), 100, True],
        "balanced": [list(COLUMNS), 99, True],
        "surface": [["image", "label"], 119, False],
        "damage": [["image", "damaged"], 119, False],
        "detection": [["image_id", "image", "width", "height", "objects"], 59, False],
        "segmentation": [["image", "mask"], 20, False],
        "labels": [
            "brick",
            "cob",
            "concrete",
            "decks",
            "pavements",
            "road",
            "stone",
            "tile",
            "walls",
        ],
        "filtered": [True],
    }


def test_a_rebuilt_folder_never_loads_stale_rows(tmp_path):
    code = "import datasets; print(json.dumps(list(datasets.load_dataset('structdamage', split='train')['phash'])))"
    for seed in (1, 2):
        built = build_own(tmp_path, {"crack/1.jpg": photo(seed)})
        assert outside(code, tmp_path) == [built["crack/1.jpg"].phash]
        assert len(list(built.out.glob("data/*/*/*"))) == 1


def test_the_same_bytes_whatever_the_workers_place_and_file_order(tmp_path, demo):
    raw = demo.parent / "raw"
    files = {
        p.relative_to(raw).as_posix(): p.read_bytes()
        for p in sorted(raw.rglob("*.*"), reverse=True)
    }
    assert contents(build(tmp_path, files, workers=1).out) == contents(demo)
    shutil.rmtree(tmp_path / "structdamage/.cache")
    assert contents(build(tmp_path, workers=3).out) == contents(demo)


def test_only_what_changed_is_scanned_again(tmp_path, monkeypatch):
    first, scanned = contents(build(tmp_path, TWO).out), []
    read_source = snapshots.read_source
    monkeypatch.setattr(
        snapshots, "read_source", lambda s, *more: scanned.append(s.name) or read_source(s, *more)
    )
    assert contents(build(tmp_path).out) == first and not scanned
    path = tmp_path / "raw/b/Cracked/19.jpg"
    status = path.stat()
    path.write_bytes(bytes(status.st_size))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert build(tmp_path).manifest["b/Cracked/19.jpg"].status == "rejected" and scanned == ["b"]


def test_naming_a_source_keeps_the_rest_even_without_its_files(tmp_path):
    before = build(tmp_path, TWO)
    shutil.rmtree(tmp_path / "raw/a")
    write(tmp_path / "raw/b", tiles([50]))
    after = build(
        tmp_path, within("c", tiles([30, 31]) | {"Cracked/copy.png": photo(1, "PNG")}), ["c"]
    )
    assert after.rows.keys() - before.rows.keys() == {"c/Uncracked/30.jpg", "c/Cracked/31.jpg"}
    assert after.rows["a/Cracked/1.jpg"].duplicates == ["c/Cracked/copy.png"]
    assert all(after.rows[name].image == row.image for name, row in before.rows.items())


def test_dropping_a_source_takes_remove_and_revives_its_copies(tmp_path):
    before = contents(build(tmp_path, TWO).out)
    shutil.rmtree(tmp_path / "raw/a")
    for _ in ("gone", "emptied"):
        with pytest.raises(UserError, match="--remove a"):
            build(tmp_path)
        assert contents(tmp_path / "structdamage") == before
        (tmp_path / "raw/a").mkdir(exist_ok=True)
    assert len(build(tmp_path, remove=["a"]).rows) == 12


def test_users_files_in_out_are_never_touched(tmp_path):
    notes = write(tmp_path / "structdamage", {"README.md": "mine"})
    with pytest.raises(UserError, match="holds other files"):
        build(tmp_path, TWO)
    assert os.listdir(notes) == ["README.md"]
    (notes / "README.md").unlink()
    own = {"notes.txt": b"mine", "data/structdamage/train/mine.parquet": b"mine"}
    write(build(tmp_path).out, own)
    assert own.items() < contents(build(tmp_path, within("a", tiles([77]))).out).items()


def test_a_missing_or_cut_shard_is_written_again(tmp_path):
    before = contents(out := build(tmp_path, TWO).out)
    first, second, *_ = out.glob("data/*/*/*")
    first.unlink()
    second.write_bytes(b"PAR1")
    assert contents(build(tmp_path).out) == before


def test_a_newer_format_is_refused(tmp_path):
    write(tmp_path / "structdamage", {"structdamage.json": '{"format_version": 99}'})
    with pytest.raises(UserError, match="Upgrade structdamage"):
        build(tmp_path, TWO)


def test_users_text_stays_text_in_the_card(tmp_path):
    settings = "attribution = '<script>a|b</script> [x](y)'\nsurface = 'road'"
    built = build(tmp_path, within("no: #1|x", tiles([1]) | {"source.toml": settings}))
    assert r"\<script\>a\|b\</script\> \[x\](y)" in (built.out / "ATTRIBUTION.md").read_text()
    assert r"| no: #1\|x |" in (built.out / "README.md").read_text()
    code = "import datasets; print(json.dumps(datasets.load_dataset('structdamage')['train'][0]['source']))"
    assert outside(code, tmp_path) == "no: #1|x"


def test_an_unknown_licence_permits_nothing_and_says_how_to_state_it(tmp_path):
    built = build(tmp_path, within("rdd2202", tiles([1])))
    (row,) = built.rows.values()
    assert (row.license, row.commercial_use, row.redistributable) == ("NOASSERTION", False, False)
    assert 'license = "CC-BY-4.0"' in built.advice and "If it is rdd20" in built.advice
    assert "only through `structdamage push`" in (built.out / "README.md").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "mteu"], "Did you mean 'metu'"),
        (["build", "metu"], "structdamage download metu"),
        (["build", "--raw", "nowhere"], "nothing to build in nowhere"),
        (["build", "--out", "raw/a/out"], "inside --raw"),
        (["build", "--out", "raw"], "inside --raw"),
        (["build", "--workers", "0"], "at least 1"),
        (["sources", "sdnet"], "Did you mean 'sdnet2018'"),
        (["dedup", "nowhere"], "nowhere does not exist"),
        (["dedup", "raw", "--against", "raw"], "no built dataset"),
        (["demo", "--out", "."], "is not the demo's"),
    ],
)
def test_a_users_mistake_is_one_clear_message(tmp_path, arguments, message):
    write(tmp_path / "raw/a", tiles([1]))
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_json_output_is_one_document(tmp_path):
    result = json.loads(cli("demo", "--json", cwd=tmp_path).stdout)
    assert result["synthetic"] and sum(tally["merged"] for tally in result["sources"].values()) == 5
    assert all(
        "ynthetic" in row.attribution for row in Built(tmp_path / result["out"]).rows.values()
    )
    (entry,) = json.loads(cli("sources", "s2ds", "--json").stdout)
    assert (
        entry["redistributable"] is False and entry["commercial_use"] is False and entry["evidence"]
    )
