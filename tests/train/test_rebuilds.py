"""A dataset that is built again while a model trains on it."""

import shutil

import pytest
from helpers import TINY_CLASSIFIER, build_own, contents, photo, tiles

from structdamage import UserError, study, train_classifier
from structdamage.train import loop, selection

OPTIONS = TINY_CLASSIFIER | {"max_steps": 2}


def rebuild(folder):
    """Every picture gets another name, and its name goes to a new picture."""
    shutil.rmtree(folder / "raw")
    renamed = {name.replace("/", "/a"): data for name, data in tiles(range(20)).items()}
    new = {name: photo(100 + seed) for seed, name in enumerate(tiles(range(15)))}
    build_own(folder, renamed | new)


def rebuild_at_first_step(folder, monkeypatch):
    step = loop.Trainer.step

    def first_step(*arguments):
        monkeypatch.setattr(loop.Trainer, "step", step)
        rebuild(folder)
        return step(*arguments)

    monkeypatch.setattr(loop.Trainer, "step", first_step)


def model_files(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith("logs/")}


def test_a_run_ends_exactly_as_it_would_have(tmp_path, monkeypatch):
    data = build_own(tmp_path, tiles(range(20))).out
    train_classifier(data, out=tmp_path / "calm", target="damaged", **OPTIONS)
    rebuild_at_first_step(tmp_path, monkeypatch)
    train_classifier(data, out=tmp_path / "disturbed", target="damaged", **OPTIONS)
    assert model_files(tmp_path / "disturbed") == model_files(tmp_path / "calm")


def test_a_study_trains_its_later_models_on_the_same_rows(tmp_path, monkeypatch):
    files = {f"{('road', 'brick')[n % 2]}/Cracked/{n}.jpg": photo(n) for n in range(20)}
    data = build_own(tmp_path, files).out
    rebuild_at_first_step(tmp_path, monkeypatch)
    options = OPTIONS | {"models": ["test_resnet", "test_efficientnet"]}
    del options["model"]
    study("structdamage", data, out=tmp_path / "s", **options)
    first, second = (tmp_path / "s" / name / "trained-on.parquet" for name in options["models"])
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize("before", ["check_sources", "split_at_commas", "keep_apart"])
def test_a_rebuild_while_the_rows_are_read_is_explained(tmp_path, monkeypatch, before):
    monkeypatch.setenv("STRUCTDAMAGE_CACHE", str(tmp_path / "cache"))
    data = build_own(tmp_path, tiles(range(20))).out
    function = getattr(selection, before)

    def after_a_rebuild(*arguments, **keywords):
        rebuild(tmp_path)
        return function(*arguments, **keywords)

    monkeypatch.setattr(selection, before, after_a_rebuild)
    with pytest.raises(UserError, match="was built again while it was being read"):
        train_classifier(data, out=tmp_path / "m", target="damaged", **OPTIONS)
