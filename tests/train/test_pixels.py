"""Pictures are decoded again when their pixels could differ, and only then."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import box_mask, build_own, photo, tiles

import structdamage
from structdamage.caching import prune
from structdamage.dataset.reader import Dataset
from structdamage.train import decoders
from structdamage.train.masks.cache import MaskCache
from structdamage.train.squares import SquareCache
from structdamage.train.task import task_named

SQUARE_BYTES = 32 * 32 * 3


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTDAMAGE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def examples_of(built, task, target):
    dataset = Dataset(built.out)
    return dataset, task_named(task).target_named(target).read(dataset, dataset.info.shards)


def checked_squares(built):
    dataset, examples = examples_of(built, "classify", "damaged")
    cache = SquareCache(dataset, examples, side_px=32)
    expected = [decoders.square(built.rows[example.id], side_px=32)[0] for example in examples]
    np.testing.assert_array_equal(cache.read(examples), expected)
    return cache


def cached_squares(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.pixels")) / SQUARE_BYTES


def test_only_new_pictures_are_decoded_after_a_rebuild(tmp_path, cache_folder):
    checked_squares(build_own(tmp_path, tiles(range(10))))
    (tmp_path / "raw/mine/Cracked/1.jpg").rename(tmp_path / "raw/mine/Cracked/renamed.jpg")
    changed = {"Cracked/3.jpg": photo(33), "Cracked/new.jpg": photo(34)}
    checked_squares(build_own(tmp_path, changed, settings='attribution = "Someone else"'))
    assert cached_squares(cache_folder) == 12


def test_a_redrawn_mask_is_decoded_again(tmp_path):
    for mask in (box_mask(), box_mask()[::-1].copy()):
        built = build_own(tmp_path, {"1.jpg": photo(1), "1_mask.png": mask})
        dataset, examples = examples_of(built, "segment", "mask")
        truth = MaskCache(dataset, examples, ["crack"]).whole(examples[0]).truth
        np.testing.assert_array_equal(truth, mask > 0)


def test_a_pack_that_was_cut_short_is_decoded_again(tmp_path, cache_folder):
    built = build_own(tmp_path, tiles(range(4)))
    checked_squares(built)
    os.truncate(next(cache_folder.rglob("*.pixels")), 10)
    checked_squares(built)


def test_a_run_prunes_the_pixels_of_finished_runs_only(tmp_path, cache_folder, monkeypatch):
    monkeypatch.setenv("STRUCTDAMAGE_CACHE_GB", "0")
    running = checked_squares(build_own(tmp_path / "a", tiles(range(2))))
    checked_squares(build_own(tmp_path / "b", tiles(range(10, 14))))
    checked_squares(build_own(tmp_path / "c", tiles(range(20, 28))))
    assert cached_squares(cache_folder) == 2 + 8
    del running
    prune()
    assert cached_squares(cache_folder) == 0


METHOD = """
import sys
from structdamage.train import decoders, packs

print(packs.Layout(columns=["image"], decode=decoders.square).method)
assert "torch" not in sys.modules  # or each spawned worker would load it
"""


def test_the_key_follows_the_code_that_decodes_and_no_other(tmp_path):
    package = shutil.copytree(Path(structdamage.__file__).parent, tmp_path / "structdamage")

    def method_after(file, line):
        with (package / file).open("a") as source:
            source.write(line + "\n")
        return subprocess.check_output([sys.executable, "-c", METHOD], cwd=tmp_path)

    first = method_after("imaging/decode.py", "# A comment")
    assert method_after("cards/model_card.py", "EDITED = 1") == first
    deciding = ["train/decoders.py", "models/squash.py", "imaging/turns.py"]
    assert len({first, *(method_after(file, "EDITED = 1") for file in deciding)}) == 4
