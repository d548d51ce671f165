"""Resuming, early stopping and several processes."""

import json
import os
import socket
import subprocess
import sys

import pytest
import torch
from helpers import TINY_CLASSIFIER
from safetensors.torch import load_file

from structdamage import UserError, evaluate, train_classifier
from structdamage.train import loop
from structdamage.train.tasks.classify import Classify


def test_a_killed_run_resumes_to_the_same_weights(demo, classifier, tmp_path, monkeypatch):
    step = loop.Trainer.step
    steps = []

    def dying(self, batch, number):
        steps.append(number)
        if steps == list(range(6)):
            raise KeyboardInterrupt
        return step(self, batch, number)

    monkeypatch.setattr(loop.Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER)
    with pytest.raises(UserError, match="other rows or settings"):
        train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER, seed=1)
    for _ in ("resumes", "is finished"):
        train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER)
    assert steps[6:] == [4, 5, 6, 7]
    assert (tmp_path / "model.safetensors").read_bytes() == (
        classifier / "model.safetensors"
    ).read_bytes()


def test_early_stopping_keeps_the_best_weights(demo, tmp_path, monkeypatch):
    scores = iter([0.5, 0.9, 0.8, 1.0])
    weights = []

    def validate(self, predictor, cache, examples):
        weights.append(predictor.module.get_classifier().weight.detach().clone())
        return next(scores)

    monkeypatch.setattr("structdamage.train.tasks.classify.Classify.validate", validate)
    assert train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER, patience=1).steps == 4
    assert len(weights) == 3
    assert torch.equal(load_file(tmp_path / "model.safetensors")["fc.weight"], weights[1])


@pytest.mark.parametrize(
    ("scores", "validations", "kept_step"),
    [([0.5, 0.5, 0.5, 0.9], 3, 6), ([0.5, 0.4, 0.5, 0.9], 3, 6), ([0.5, 0.5, 0.6, 0.1], 4, 6)],
)
def test_a_tie_is_no_progress(demo, tmp_path, monkeypatch, scores, validations, kept_step):
    left = iter(scores)
    monkeypatch.setattr(Classify, "validate", lambda *_: next(left))
    assert train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER, patience=2).steps == kept_step
    assert len(scores) - len(list(left)) == validations


def test_the_seed_decides_augmentation_and_dropout(demo, tmp_path, monkeypatch):
    loss = Classify.loss
    draws = []

    def drawing(self, model, batch, info):
        draws.append(float(torch.rand(())))
        return loss(self, model, batch, info)

    monkeypatch.setattr(Classify, "loss", drawing)
    for name, seed in (("a", 0), ("b", 1), ("c", 0)):
        train_classifier(demo, out=tmp_path / name, **TINY_CLASSIFIER | {"max_steps": 2}, seed=seed)
    assert len(set(draws[:4])) == 4
    assert draws[4:] == draws[:2]


def test_float16s_gradient_scale_is_resumed(demo, tmp_path, monkeypatch):
    accelerator = loop._accelerator
    step = loop.Trainer.step
    scales = []

    def with_scaler():
        """Accelerate makes one only for a GPU. This one doubles its scale at every step."""
        made = accelerator()
        made.scaler = torch.amp.GradScaler("cpu", init_scale=1, growth_interval=1)
        return made

    def dying(self, batch, number):
        scales.append(self._accelerator.scaler.get_scale())
        if len(scales) == 3:
            raise KeyboardInterrupt
        return step(self, batch, number)

    monkeypatch.setattr(loop, "_accelerator", with_scaler)
    monkeypatch.setattr(loop.Trainer, "step", dying)
    with pytest.raises(KeyboardInterrupt):
        train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER)
    train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER)
    assert scales[:5] == [1, 2, 4, 4, 8]


def together(*arguments):
    """Runs a command in two processes."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--master-addr=127.0.0.1",
        f"--master-port={port}",
        "-m",
        "structdamage",
    ]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    done = subprocess.run(
        [*launch, *map(str, arguments), "--json"], env=loopback, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


def test_two_processes_train_a_decoder_that_skips_its_encoders_last_stage(demo, tmp_path):
    options = "--model self-attention:test_resnet --no-pretrained --image-size 64 --max-steps 2"
    assert together("train", "segment", demo, "--out", tmp_path, *options.split())["steps"]


def test_two_processes_train_and_count_each_picture_once(demo, tmp_path):
    together(
        "train",
        "classify",
        demo,
        "--out",
        tmp_path,
        *["--model", "test_resnet", "--no-pretrained", "--image-size", "48", "--max-steps", "4"],
    )
    shared = together("evaluate", tmp_path, demo, "--split", "all", "--keep-seen")
    assert shared["images"] == 119
    assert shared == evaluate(tmp_path, demo, split="all", keep_seen=True)
