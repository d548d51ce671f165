"""Checkpoints as we and other libraries load them."""

import io
import json
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from helpers import cli, outside, photo, write
from PIL import Image

from structdamage import predict, train_model
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.presets import CLASSIFIERS, DAMAGE_CLASSIFIERS, DETECTORS, SEGMENTERS
from structdamage.train.task import task_named


def test_pushed_checkpoints_work_without_our_package(demo, classifier, segmenter, hub, tmp_path):
    for folder, name in ((classifier, "org/c"), (segmenter, "org/s")):
        assert cli("push", folder, name, env=hub.env).returncode == 0
    write(tmp_path, {"a.jpg": photo(5, size=(320, 192))})
    (tmp_path / "structdamage").symlink_to(demo)
    theirs = outside(
        """
import datasets, segmentation_models_pytorch as smp, timm, torch, transformers as T
from PIL import Image
from torchvision.transforms import functional as F
image, result = Image.open("a.jpg"), {}
model = timm.create_model("hf-hub:org/c", pretrained=True).eval()
transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
shares = model(transform(image)[None]).softmax(1)[0].tolist()
result["timm"] = dict(zip(model.pretrained_cfg["label_names"], shares))
result["pipeline"] = {e["label"]: e["score"] for e in T.pipeline("image-classification", "org/c")(image, top_k=9)}
inputs = F.normalize(F.to_tensor(image), [0.5] * 3, [0.5] * 3)[None]
logits = smp.from_pretrained("org/s").eval()(inputs)[0]
result["margins"] = (logits[1] - logits[0]).tolist()

processor = T.AutoImageProcessor.from_pretrained("org/c")
rows = datasets.load_dataset("structdamage", "surface", split="train").with_transform(
    lambda b: {"pixel_values": processor(b["image"])["pixel_values"], "label": b["label"]})
arguments = T.TrainingArguments("tuned", max_steps=2, remove_unused_columns=False, use_cpu=True, report_to=[])
trainer = T.Trainer(T.AutoModelForImageClassification.from_pretrained("org/c"), arguments, train_dataset=rows)
result["loss"] = trainer.train().training_loss
print(json.dumps(result))""",
        tmp_path,
        hub.env,
    )
    done = cli("predict", "org/c", "a.jpg", "--out", "c", "--json", cwd=tmp_path, env=hub.env)
    ours = {
        key[2:]: value
        for key, value in json.loads(done.stdout)["photos"][0].items()
        if key[:2] == "p_"
    }
    assert ours == pytest.approx(theirs["timm"], abs=1e-05)
    assert ours == pytest.approx(theirs["pipeline"], abs=1e-05)
    assert 0 < theirs["loss"] < 5
    predict(segmenter, tmp_path / "a.jpg", out=tmp_path / "s")
    info = Checkpoint(segmenter).info
    expected = torch.sigmoid(torch.tensor(theirs["margins"]) / info.temperature) > info.threshold
    assert (np.asarray(Image.open(tmp_path / "s/a.png")) != expected.numpy()).sum() <= 2

    files = hub.repos["model", "org/c"].files
    card = yaml.safe_load(files["README.md"].split(b"---\n")[1])
    assert card["license"] == "other"
    assert b"Commercial use: **no**" in files["README.md"]
    seen = pq.read_table(io.BytesIO(files["trained-on.parquet"])).to_pylist()
    assert Counter(row["validation"] for row in seen) == {False: 95, True: 12}
    assert Counter((row["redistributable"], row["signature"] is not None) for row in seen) == {
        (True, True): 89,
        (False, False): 18,
    }
    assert not any(str(demo.parent).encode() in data for data in files.values())


def test_the_default_for_damage_loads_in_timm_with_its_pooling_and_its_caution(demo, tmp_path):
    import timm

    options = {"pretrained": False, "image_size": 64, "batch_size": 4, "max_steps": 1}
    train_model("classify", demo, out=tmp_path, target="damaged", **options)
    ours = task_named("classify").predictor(Checkpoint(tmp_path)).module
    theirs = timm.create_model(f"local-dir:{tmp_path}", pretrained=True).eval()
    inputs = torch.randn(2, 3, 64, 64)
    torch.testing.assert_close(theirs(inputs), ours(inputs), atol=1e-4, rtol=0)
    assert theirs.head.global_pool.pool_type == "max"


TASK_OF = dict.fromkeys([*CLASSIFIERS, *DAMAGE_CLASSIFIERS], "classify")
TASK_OF |= dict.fromkeys(SEGMENTERS, "segment") | dict.fromkeys(DETECTORS, "detect")


def unused_parameters(module):
    module(torch.randn(1, 3, 64, 64)).sum().backward()
    return [name for name, parameter in module.named_parameters() if parameter.grad is None]


@pytest.mark.slow
@pytest.mark.parametrize("name", TASK_OF)
def test_every_preset_takes_a_step_saves_and_reloads(demo, tmp_path, name, monkeypatch):
    task = task_named(TASK_OF[name])
    save = task.save
    saved = []

    def save_and_keep(module, info, folder):
        saved.append(module)
        save(module, info, folder)

    monkeypatch.setattr(task, "save", save_and_keep)
    train_model(
        task.name,
        demo,
        out=tmp_path,
        model=name,
        pretrained=False,
        image_size=64,
        batch_size=2,
        max_steps=1,
    )
    assert not unused_parameters(saved[0])  # or it would fail with several processes
    reloaded = task.predictor(Checkpoint(tmp_path)).module
    inputs = torch.randn(1, 3, 64, 64)
    with torch.no_grad():
        torch.testing.assert_close(reloaded(inputs), saved[0](inputs), atol=1e-3, rtol=1e-3)
    (tmp_path / "model.safetensors").unlink()
