"""The audit of a trained model, and the doubts that it inherits."""

import json

import pytest
from helpers import TINY_CLASSIFIER, build, cli, photo, tiles, voc, within
from pushing import FREE

from structdamage import UserError, audit, train_classifier

ONE_STEP = TINY_CLASSIFIER | {"target": "damaged", "max_steps": 1}


def test_a_model_has_the_terms_of_each_source(classifier):
    found = {
        finding.sources[0]: (finding.rows, finding.license, finding.allowed)
        for finding in audit(classifier, use="commercial").findings
    }
    assert found["synthetic-yolo"] == (16, "CC-BY-NC-4.0", False)
    assert found["synthetic-coco"] == (16, "LicenseRef-Proprietary", True)


@pytest.mark.parametrize(
    ("use", "status", "verdict"),
    [
        ("commercial", 1, "--use commercial is forbidden by synthetic-yolo."),
        # Proprietary rows may not be passed on, but a model of them may.
        ("redistribute", 0, "They allow --use redistribute."),
    ],
)
def test_the_exit_status_tells_whether_a_use_is_allowed(classifier, use, status, verdict):
    done = cli("audit", classifier, "--use", use)
    assert done.returncode == status
    assert done.stdout.splitlines()[-1] == verdict


def test_a_model_has_no_rows_to_look_up(classifier):
    with pytest.raises(UserError, match="is a model"):
        audit(classifier, id="a/b.jpg")


def test_a_name_on_the_hub_is_a_dataset_or_else_a_model(demo, classifier, hub):
    def kind(*arguments):
        done = cli("audit", *arguments, "--json", env=hub.env)
        return done.stderr if done.returncode else json.loads(done.stdout)["kind"]

    assert "nor on the Hub" in kind("org/x")
    cli("push", classifier, "org/x", env=hub.env)
    assert kind("org/x") == "model"
    cli("push", demo, "org/x", env=hub.env)
    assert kind("org/x") == "dataset"
    assert kind("org/x", "--model") == "model"
    hub.fault = lambda method, path: 400 if path.startswith("/api/datasets") else None
    assert kind("org/x").startswith("Error:")


def test_doubts_reach_the_card_and_the_audit_even_after_fine_tuning(tmp_path):
    files = within("mine", tiles(range(10)) | FREE)
    for n in range(3):
        files[f"rdd2022/train/images/Japan_00000{n}.jpg"] = photo(20 + n)
        files[f"rdd2022/train/annotations/xmls/Japan_00000{n}.xml"] = voc("D00")
    data = build(tmp_path, files).out
    other = build(tmp_path / "other", within("other", tiles(range(30, 40)) | FREE)).out
    train_classifier(data, out=tmp_path / "first", **ONE_STEP)
    train_classifier(other, out=tmp_path / "tuned", **ONE_STEP | {"model": tmp_path / "first"})

    def conflicts(folder):
        return [text for finding in audit(folder).findings for text in finding.conflicts]

    assert conflicts(data)
    for model in (tmp_path / "first", tmp_path / "tuned"):
        assert conflicts(model) == conflicts(data)
        card = (model / "README.md").read_text()
        assert "Commercial use: **yes**, but see the doubts below." in card
        assert "- **rdd2022**: " in card
