"""What a pushed model tells of where it came from, and what it keeps to itself."""

import json
import shutil

import numpy as np
import pytest
from helpers import TINY_CLASSIFIER, build, cli, textured, tiles, within
from huggingface_hub import ModelCard
from pushing import FREE, everything_in

from structdamage import audit, evaluate, train_classifier
from structdamage.models.info import MODEL_INFO, decode_model_info

ONE_STEP = TINY_CLASSIFIER | {"target": "damaged", "max_steps": 1}
PRIVATE = 'license = "proprietary"\nattribution = "Zebulon Ltd"\n'


def pushed(hub, folder, name="org/m"):
    done = cli("push", folder, name, env=hub.env)
    assert done.returncode == 0, done.stderr
    assert "data file" not in done.stderr
    return hub.repos["model", name].files


def downloaded(files, folder):
    folder.mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


def metadata(files):
    """As the Hub's own client reads it."""
    return ModelCard(files["README.md"].decode()).data


def to_format_1(folder):
    fields = json.loads((folder / MODEL_INFO).read_bytes())
    for name in ("card", "private", "dataset_repository", "base_model"):
        del fields[name]
    (folder / MODEL_INFO).write_text(json.dumps(fields | {"format_version": 1}))


def with_zebulon(folder, settings, files=None):
    """A dataset of an open source and a private one."""
    zebulon = (files or tiles(range(50, 60))) | {"source.toml": PRIVATE + settings}
    return build(folder, within("open", tiles(range(20)) | FREE) | within("zebulon", zebulon)).out


@pytest.mark.parametrize("is_format_1", [False, True])
@pytest.mark.parametrize(
    ("settings", "options"),
    [
        ("", {"hold_out": ["zebulon"]}),
        ('split = "test"', {}),
        ('config = "zebulon-site"', {"configs": ["structdamage", "zebulon-site"]}),
    ],
    ids=["held out", "pinned to test", "trained on"],
)
def test_no_file_names_a_private_source(hub, tmp_path, settings, options, is_format_1):
    data = with_zebulon(tmp_path, settings)
    train_classifier(data, out=tmp_path / "m", **ONE_STEP, **options)
    if is_format_1:
        to_format_1(tmp_path / "m")
    files = pushed(hub, tmp_path / "m")
    assert b"zebulon" not in everything_in(files).lower()
    assert b"| private source 1 |" in files["README.md"]
    assert b"| open | 16 | CC-BY-4.0 |" in files["README.md"]
    assert "| zebulon |" in (tmp_path / "m/README.md").read_text()


def test_a_fine_tuned_model_keeps_its_parents_source_private(hub, tmp_path):
    train_classifier(with_zebulon(tmp_path, ""), out=tmp_path / "parent", **ONE_STEP)
    other = build(tmp_path / "other", within("other", tiles(range(70, 80)) | FREE)).out
    train_classifier(other, out=tmp_path / "m", **ONE_STEP | {"model": tmp_path / "parent"})
    files = pushed(hub, tmp_path / "m")
    assert b"zebulon" not in everything_in(files).lower()
    assert b"| private source 1 |  | LicenseRef-Proprietary |" in files["README.md"]


def test_a_private_tests_own_labels_are_in_no_file_and_no_plot(hub, tmp_path):
    labelled = {f"Zebulon pier/{n}.png": textured(n, (96, 64)) for n in range(2)}
    data = with_zebulon(tmp_path, 'split = "test"\n[labels]\n"Zebulon pier" = "crack"', labelled)
    info = train_classifier(data, out=tmp_path / "m", **ONE_STEP | {"target": "source-label"})
    files = pushed(hub, tmp_path / "m")
    assert "Zebulon pier" in info.results["per_class"]
    assert b"zebulon" not in everything_in(files).lower()
    assert "confusion.png" not in files
    assert json.loads(files["config.json"])["label_names"][:2] == ["Cracked", "Uncracked"]
    assert evaluate(downloaded(files, tmp_path / "theirs"), data)["images"] == 2


def test_a_doubt_is_published_without_the_private_source_behind_it(hub, tmp_path):
    photos = {f"{n}.png": textured(n, (400, 300)) for n in range(4)}
    crops = {
        f"{('Cracked', 'Uncracked')[n % 2]}/{n}.png": np.ascontiguousarray(pixels[99:227, 50:178])
        for n, pixels in enumerate(photos.values())
    }
    files = within("zebulon", photos | {"source.toml": PRIVATE})
    data = build(tmp_path, files | within("tiles", crops | tiles(range(20, 30)) | FREE)).out
    train_classifier(data, out=tmp_path / "m", **ONE_STEP)
    files = pushed(hub, tmp_path / "m")
    assert b"4 of its 14 pictures trace to a private source" in files["README.md"]
    assert b"zebulon" not in everything_in(files).lower()
    findings = audit(downloaded(files, tmp_path / "theirs")).findings
    assert any("is suspect" in text for finding in findings for text in finding.conflicts)


def test_a_private_dataset_on_the_hub_is_not_named(hub, classifier, tmp_path):
    folder = shutil.copytree(classifier, tmp_path / "m")
    info = decode_model_info((folder / MODEL_INFO).read_bytes(), "m")
    info.dataset_repository = "org/zebulon"  # the demo has a proprietary source
    info.dataset = f"org/zebulon@{'1' * 40}"
    info.save(folder)
    assert b"zebulon" not in everything_in(pushed(hub, folder))


def test_a_local_build_is_linked_only_once_its_rows_are_on_the_hub(hub, demo, classifier, tmp_path):
    other = build(tmp_path, within("other", tiles(range(900, 904)) | FREE)).out
    for dataset, name in ((other, "other/structdamage"), (demo, "org/structdamage")):
        assert cli("push", dataset, name, env=hub.env).returncode == 0
    for name in ("nobody/m", "other/m"):
        card = metadata(pushed(hub, classifier, name))
        assert card.datasets is None
        assert card.eval_results is None
    card = metadata(pushed(hub, classifier))
    assert card.datasets == ["org/structdamage"]
    assert card.eval_results[0].dataset_type == "org/structdamage"
    assert card.eval_results[0].dataset_name == "org/structdamage, built locally"
    assert card.eval_results[0].metric_type == "accuracy"


def test_a_model_from_the_hub_names_its_dataset_and_its_base(hub, demo, classifier, tmp_path):
    assert cli("push", demo, "org/cracks", env=hub.env).returncode == 0
    pushed(hub, classifier, "org/base")
    options = "--model org/base --max-steps 1 --target damaged --out m"
    done = cli("train", "classify", "org/cracks", *options.split(), cwd=tmp_path, env=hub.env)
    assert done.returncode == 0, done.stderr
    card = metadata(pushed(hub, tmp_path / "m"))
    assert card.base_model == "org/base"
    assert card.datasets == ["org/cracks"]
    result = card.eval_results[0]
    assert result.dataset_type == "org/cracks"
    assert result.dataset_revision == hub.repos["dataset", "org/cracks"].at()[0]
    assert result.dataset_split == "test"
