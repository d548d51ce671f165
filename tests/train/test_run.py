"""A run, from what it announces to the terms of its model."""

import io
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import (
    TINY_CLASSIFIER,
    build,
    cli,
    photo,
    tiles,
    within,
    write,
)
from PIL import Image
from safetensors.torch import load_file

from structdamage import UserError, evaluate, train_classifier


def test_a_run_says_what_it_does_and_learns(tmp_path):
    files = {
        f"{name}/{n}.png": np.asarray(Image.open(io.BytesIO(photo(n + 50 * k))))
        * np.eye(3, dtype="u1")[k]
        for k, name in enumerate(("Rot", "Grün"))
        for n in range(20)
    }
    build(tmp_path, within("mine", files))
    options = "--target source-label --model test_resnet --no-pretrained --image-size 32"
    options += " --max-steps 60 --learning-rate 0.01"
    done = cli(
        "train", "classify", "structdamage", "--out", "m", "--json", *options.split(), cwd=tmp_path
    )
    assert done.stderr.startswith(
        "Training test_resnet, from random weights, to classify: Grün, Rot."
    )
    assert re.search(r"Device: (cpu|cuda|mps).*, 1 process, b?float", done.stderr)
    assert "mine: 32 rows, NOASSERTION" in done.stderr
    assert "may not be published" in done.stderr
    assert json.loads(done.stdout)["results"]["metrics"]["accuracy"] == 1
    assert list((tmp_path / "m/logs").glob("events.*"))
    refused = cli("push", tmp_path / "m", "org/m", "--dry-run")
    assert refused.returncode == 2
    assert "mine (NOASSERTION)" in refused.stderr
    assert cli("push", tmp_path / "m", "org/m", "--dry-run", "--private").returncode == 0


def test_fine_tuning_on_other_classes_inherits_terms_and_memory(demo, classifier, tmp_path):
    data = build(
        tmp_path, within("mine", tiles(range(800, 810)) | {"source.toml": 'license = "MIT"'})
    ).out
    options = {"model": classifier, "target": "damaged", "max_steps": 1, "learning_rate": 1e-9}
    info = train_classifier(data, out=tmp_path / "m", **options)
    assert info.classes == ["undamaged", "damaged"]
    assert not info.terms.commercial_use
    assert not info.recipe.pretrained  # its parent started from random weights
    before, after = (
        load_file(folder / "model.safetensors") for folder in (classifier, tmp_path / "m")
    )
    assert torch.allclose(before["conv1.0.weight"], after["conv1.0.weight"], atol=1e-6)
    assert evaluate(tmp_path / "m", demo, split="all")["left_out"]["trained on"] == 95
    with pytest.raises(UserError, match="forbids --use commercial"):
        train_classifier(data, out=tmp_path / "n", use="commercial", **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "DenseNet210"}, "Did you mean 'densenet201'"),
        ({"classes": ["rood", "brick"]}, "Did you mean 'road'"),
        ({"classes": ["cob,tile"]}, "No training row"),
        ({"configs": ["comercial"]}, "Did you mean 'commercial'"),
        ({"max_steps": 0}, "max_steps"),
    ],
)
def test_mistakes_are_explained(demo, tmp_path, options, message):
    with pytest.raises(UserError, match=message):
        train_classifier(demo, out=tmp_path, **options)


def test_a_folder_that_finder_has_shown_is_still_empty(demo, tmp_path):
    write(tmp_path, {".DS_Store": ""})
    assert train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER | {"max_steps": 1}).steps == 1


def test_a_run_whose_folder_is_named_after_its_architecture_resumes(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = TINY_CLASSIFIER | {"out": "test_resnet", "max_steps": 2}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("structdamage.train.loop.Trainer._validate", lambda _: 1 / 0)
        train_classifier(demo, **options)
    resumed = train_classifier(demo, **options)
    assert train_classifier(demo, **options) == resumed


@pytest.mark.parametrize(
    ("model", "is_the_folder"),
    [("test_resnet", False), ("./test_resnet", True), (Path("test_resnet"), True)],
)
def test_only_a_path_means_a_folder_named_like_an_architecture(
    demo, classifier, tmp_path, monkeypatch, model, is_the_folder
):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(classifier, "test_resnet")
    info = train_classifier(demo, out="new", model=model, pretrained=False, max_steps=1)
    assert info.image_size == (48 if is_the_folder else 224)
