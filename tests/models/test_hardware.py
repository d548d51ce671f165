"""What a run chooses on machines other than this one."""

import os
import subprocess
import sys

import pytest
import torch

from structdamage.models import hardware, heads, inputs


@pytest.fixture
def gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)


@pytest.mark.parametrize(
    ("launched_with", "precision"), [(None, "bf16"), ("no", "no"), ("fp16", "fp16")]
)
def test_the_launchers_precision_is_followed(gpu, monkeypatch, launched_with, precision):
    if launched_with:
        monkeypatch.setenv("ACCELERATE_MIXED_PRECISION", launched_with)
    assert hardware.precision() == precision


def test_the_launcher_may_ask_for_the_cpu(gpu, monkeypatch):
    monkeypatch.setenv("ACCELERATE_USE_CPU", "True")
    assert hardware.on_cpu()


def test_processes_wait_hours_for_each_other(monkeypatch):
    monkeypatch.setattr(hardware, "PartialState", dict)  # which passes `timeout` on to torch
    assert hardware.processes.__wrapped__()["timeout"].total_seconds() >= 12 * 3600


@pytest.mark.parametrize(
    ("device", "layout"), [("cuda", torch.channels_last), ("mps", torch.contiguous_format)]
)
def test_channels_are_not_last_on_apples_gpus(device, layout):
    assert hardware.memory_layout(torch.device(device)) == layout


@pytest.mark.parametrize("head", ["fcn-8s", "deeplabv3plus", "self-attention", "criss-cross"])
def test_batch_normalisation_gets_the_layout_of_the_device(monkeypatch, head):
    for module in (hardware, heads, inputs):
        monkeypatch.setattr(module, "memory_layout", lambda _: torch.contiguous_format)
    network = heads.Segmenter(head=head, encoder="test_resnet", outputs=2, pretrained=False)
    hardware.on_device(network, torch.device("cpu"))
    are_plain = []
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.register_forward_pre_hook(lambda _, x: are_plain.append(x[0].is_contiguous()))
    network(inputs.normalise(inputs.as_floats(torch.zeros(2, 64, 64, 3)), [0] * 3, [1] * 3))
    assert set(are_plain) == {True}


WITHOUT_A_COMPILER = """
import sys
from structdamage import UserError, train_classifier

try:
    train_classifier(sys.argv[1], out="model", compile=True)
except UserError as error:
    print(error)
"""


def test_without_a_compiler_compiling_is_refused_before_any_work(demo, tmp_path):
    missing = str(tmp_path / "no-compiler")
    env = os.environ | {"CC": missing, "CXX": missing, "TORCHINDUCTOR_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", WITHOUT_A_COMPILER, demo]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert "Install a C compiler, or leave out --compile" in done.stdout
    assert not (tmp_path / "model").exists()
