"""The loop, what it learns from, and checkpoints as other libraries load them."""

import io
import json
import os
import socket
import subprocess
import sys
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
import torch
import yaml
from helpers import (
    TINY_CLASSIFIER,
    TINY_SEGMENTER,
    Built,
    box_mask,
    build,
    cli,
    encode,
    outside,
    photo,
    tiles,
    within,
    write,
)
from PIL import Image
from safetensors.torch import load_file

from structdamage import UserError, evaluate, predict, study, train_classifier, train_segmenter
from structdamage.dataset.reader import Dataset
from structdamage.models import architectures as models
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.presets import CLASSIFIERS, SEGMENTERS
from structdamage.train import augment, loop
from structdamage.train.feed import Sampler
from structdamage.train.selection import select


def test_the_sampler_balances_classes_and_goes_through_every_row():
    strata = [0] * 90 + [1] * 10
    rows = [row for start in range(0, 180, 12) for row in Sampler(strata, 1).take(start, 12)]
    assert Counter(rows) == dict.fromkeys(range(90), 1) | dict.fromkeys(range(90, 100), 9)


def test_flips_keep_mask_with_picture_and_directions_when_asked():
    batch = torch.zeros(16, 8, 8, 4, dtype=torch.uint8)
    batch[:, :5, 1] = 1  # a longitudinal line, in picture and mask
    for may_turn, kinds in ((False, 4), (True, 8)):
        turned = augment.flip(batch, may_turn)
        assert len(turned.unique(dim=0)) == kinds and torch.equal(turned[..., 0], turned[..., 3])
        assert bool((turned[..., 3].sum(1).amax(1) == 5).all()) != may_turn


def test_use_and_hold_out_choose_the_rows(demo):
    selection = select(Dataset(demo), "surface", use="commercial", hold_out=["synthetic-voc"])
    assert {e.source for e in selection.train} == {
        "synthetic-coco",
        "synthetic-masks",
        "synthetic-tiles",
    }
    assert Counter(e.source for e in selection.test) == {"synthetic-voc": 19}
    assert selection.dropped["synthetic-yolo: CC-BY-NC-4.0 forbids --use commercial"] == 20


def test_a_source_that_repackages_the_test_set_is_not_trained_on(tmp_path):
    files = {}
    for n in range(4):
        files |= {
            f"deepcrack/train_img/{n}.jpg": photo(n),
            f"deepcrack/train_lab/{n}.png": box_mask(),
        }
        files |= {
            f"crackvision12k/train/IMG/{n}.png": photo(9 + n, "PNG"),
            f"crackvision12k/train/GT/{n}.png": box_mask(),
        }
    selection = select(Dataset(build(tmp_path, files).out), "mask")
    assert {example.source for example in selection.train + selection.validation} == {"deepcrack"}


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
    assert "mine: 32 rows, NOASSERTION" in done.stderr and "may not be published" in done.stderr
    assert json.loads(done.stdout)["results"]["metrics"]["accuracy"] == 1
    assert list((tmp_path / "m/logs").glob("events.*"))
    refused = cli("push", tmp_path / "m", "org/m", "--dry-run")
    assert refused.returncode == 2 and "mine (NOASSERTION)" in refused.stderr
    assert cli("push", tmp_path / "m", "org/m", "--dry-run", "--private").returncode == 0


def test_a_killed_run_resumes_to_the_same_weights(demo, classifier, tmp_path, monkeypatch):
    step, steps = loop.Trainer.step, []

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
    scores, weights = iter([0.5, 0.9, 0.8, 1.0]), []

    def validate(self, model):
        weights.append(model.get_classifier().weight.detach().clone())
        return next(scores)

    monkeypatch.setattr("structdamage.train.tasks.classify.Classify.validate", validate)
    assert train_classifier(demo, out=tmp_path, **TINY_CLASSIFIER, patience=1).steps == 4
    assert len(weights) == 3 and torch.equal(
        load_file(tmp_path / "model.safetensors")["fc.weight"], weights[1]
    )


def test_evaluation_leaves_out_what_was_trained_on_even_as_a_copy(demo, classifier, tmp_path):
    results = evaluate(classifier, demo, split="all", out=tmp_path)
    assert (results["images"], results["left_out"]["trained on"]) == (24, 95)
    assert results["source_only"]["accuracy"] == 1 and (tmp_path / "confusion.png").exists()
    seen = next(row for row in Built(demo).rows.values() if row.split == "train")
    files = {
        "road/copy.png": encode(Image.fromarray(seen.pixels[::-1]).reduce(2)),
        "road/new.jpg": photo(777),
    }
    results = evaluate(
        classifier, build(tmp_path, within("other", files)).out, split="all", out=tmp_path
    )
    assert (results["images"], results["left_out"]) == (1, {"trained on": 1})


def test_fine_tuning_on_other_classes_inherits_terms_and_memory(demo, classifier, tmp_path):
    data = build(
        tmp_path, within("mine", tiles(range(800, 810)) | {"source.toml": 'license = "MIT"'})
    ).out
    options = {"model": classifier, "target": "damaged", "max_steps": 1, "learning_rate": 1e-9}
    info = train_classifier(data, out=tmp_path / "m", **options)
    assert info.classes == ["undamaged", "damaged"] and not info.terms.commercial_use
    before, after = (
        load_file(folder / "model.safetensors") for folder in (classifier, tmp_path / "m")
    )
    assert torch.allclose(before["conv1.0.weight"], after["conv1.0.weight"], atol=1e-6)
    assert evaluate(tmp_path / "m", demo, split="all")["left_out"]["trained on"] == 95
    with pytest.raises(UserError, match="forbids --use commercial"):
        train_classifier(data, out=tmp_path / "n", use="commercial", **options)


def test_two_processes_train_and_count_each_picture_once(demo, tmp_path):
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

    def together(*arguments):
        done = subprocess.run(
            [*launch, *map(str, arguments), "--json"], env=loopback, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr[-3000:]
        return json.loads(done.stdout)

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
    assert ours == pytest.approx(theirs["timm"], abs=1e-5) and ours == pytest.approx(
        theirs["pipeline"], abs=1e-5
    )
    assert 0 < theirs["loss"] < 5
    predict(segmenter, tmp_path / "a.jpg", out=tmp_path / "s")
    info = Checkpoint(segmenter).info
    expected = torch.sigmoid(torch.tensor(theirs["margins"]) / info.temperature) > info.threshold
    assert (np.asarray(Image.open(tmp_path / "s/a.png")) != expected.numpy()).sum() <= 2

    files = hub.repos["model", "org/c"].files
    card = yaml.safe_load(files["README.md"].split(b"---\n")[1])
    assert card["license"] == "other" and b"Commercial use: **no**" in files["README.md"]
    assert card["model-index"][0]["results"][0]["metrics"][0]["type"] == "accuracy"
    seen = pq.read_table(io.BytesIO(files["trained-on.parquet"])).to_pylist()
    assert Counter((row["redistributable"], row["signature"] is not None) for row in seen) == {
        (True, True): 79,
        (False, False): 16,
    }
    assert not any(str(demo.parent).encode() in data for data in files.values())


def test_a_card_shows_no_picture_that_may_not_be_shared(tmp_path):
    files = {
        f"{n}{end}": data
        for n in range(5)
        for end, data in ((".jpg", photo(n)), ("_mask.png", box_mask()))
    }
    data = build(tmp_path, within("mine", files | {"source.toml": 'license = "proprietary"'})).out
    assert train_segmenter(data, out=tmp_path / "m", **TINY_SEGMENTER | {"max_steps": 1}).results[
        "images"
    ]
    assert not list((tmp_path / "m").glob("*.jpg"))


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


def test_the_papers_table(demo, tmp_path):
    recipe = TINY_CLASSIFIER | {"model": None, "max_steps": 1}
    (table,) = study(
        "structdamage", demo, out=tmp_path, models=["test_resnet", "test_vit"], **recipe
    ).values()
    assert [(row["model"], row["weights"]) for row in table] == [
        ("test_resnet", "random"),
        ("test_vit", "random"),
    ]
    assert (
        f"| test_resnet | random | {table[0]['accuracy']:.4f} |"
        in (tmp_path / "results.md").read_text()
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [*CLASSIFIERS, *SEGMENTERS])
def test_every_preset_takes_a_step_saves_and_reloads(demo, tmp_path, name, monkeypatch):
    saved, save = [], models.save
    monkeypatch.setattr(
        models, "save", lambda module, *more: saved.append(module) or save(module, *more)
    )
    train = train_classifier if name in CLASSIFIERS else train_segmenter
    train(
        demo, out=tmp_path, model=name, pretrained=False, image_size=64, batch_size=2, max_steps=1
    )
    inputs = torch.randn(1, 3, 64, 64)
    with torch.no_grad():
        torch.testing.assert_close(
            models.load(Checkpoint(tmp_path))(inputs), saved[0](inputs), atol=1e-3, rtol=1e-3
        )
    (tmp_path / "model.safetensors").unlink()
