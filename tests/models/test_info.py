"""A model's description, in today's format and in the first."""

import json
import re

import pytest
from msgspec.structs import replace

from structdamage import UserError
from structdamage.cards.model_card import write_model_card
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import MODEL_FORMAT_VERSION, MODEL_INFO, decode_model_info
from structdamage.train.task import task_named


def description(folder):
    return json.loads((folder / MODEL_INFO).read_bytes())


def as_format_1(folder):
    fields = description(folder) | {"format_version": 1}
    for name in ("card", "least_confidence", "private", "dataset_repository", "base_model"):
        del fields[name]
    return fields


def decoded(fields):
    return decode_model_info(json.dumps(fields).encode(), "model")


def test_a_real_format_1_model_keeps_its_card_but_for_what_misled(shared, tmp_path):
    folder = shared / "format-1/classifier"
    info = Checkpoint(folder).info
    write_model_card(info, tmp_path)
    assert info.format_version == MODEL_FORMAT_VERSION
    stored = (folder / "README.md").read_text().replace("1.0000 to 1.0000", "cannot be told")
    # Its scores were filed under "structdamage", which is no dataset's id.
    stored = re.sub(r"(?s)model-index:.*?\n---", "---", stored)
    before = [line for line in stored.splitlines() if line]
    after = [line for line in (tmp_path / "README.md").read_text().splitlines() if line]
    assert [line for line in after if line in before] == before
    assert [line[:28] for line in after if line not in before] == [
        "> **Not traced.** Its datase",
        "An interval cannot be told w",
        "- Its dataset was not traced",
    ]


@pytest.mark.parametrize("model", ["classifier", "segmenter"])
def test_format_1_gets_the_card_fields_that_it_lacks(model, request):
    folder = request.getfixturevalue(model)
    info = decoded(as_format_1(folder))
    # Version 2 also lists the private sources that the model has nothing to do with.
    stored = replace(Checkpoint(folder).info, private=info.private, least_confidence=None)
    assert info == replace(stored, card=task_named(stored.task).card_fields(stored))


@pytest.mark.parametrize(
    ("architecture", "library"),
    [
        ("unet-resnet34", "segmentation-models-pytorch"),
        ("FPN:resnet18", "segmentation-models-pytorch"),
        ("fpn:resnet18", "segmentation-models-pytorch"),
        ("fcn-8s", "structdamage"),
        ("criss-cross:resnet18", "structdamage"),
    ],
)
def test_a_format_1_segmenter_names_its_library(segmenter, architecture, library):
    fields = as_format_1(segmenter)
    fields["recipe"]["model"] = architecture
    assert decoded(fields).card.library == library


def test_an_untested_format_1_segmenter_has_a_card(segmenter, tmp_path):
    info = decoded(as_format_1(segmenter) | {"results": {"images": 0, "shown": []}})
    write_model_card(info, tmp_path)
    assert "It was not tested" in (tmp_path / "README.md").read_text()


def test_a_later_format_asks_for_an_upgrade():
    with pytest.raises(UserError, match="format version 99. Upgrade"):
        decoded({"format_version": 99})


def test_format_1_had_only_two_tasks(classifier):
    with pytest.raises(UserError, match="is damaged"):
        decoded(as_format_1(classifier) | {"task": "detect"})


@pytest.mark.parametrize("file", ["../other.png", "/other.png", "training-state.pt"])
def test_a_card_picture_is_a_picture_in_the_models_folder(classifier, file):
    fields = description(classifier)
    fields["card"]["pictures"][0]["file"] = file
    with pytest.raises(UserError, match="is damaged"):
        decoded(fields)


@pytest.mark.parametrize(
    ("temperature", "threshold", "text"),
    [
        (1.0, None, "There was no validation data"),
        (1.5, None, "; it was set on validation data"),
        (1.5, 0.4, "; both were set on validation data"),
    ],
)
def test_a_segmenters_card_says_what_was_set_on_validation_data(
    segmenter, temperature, threshold, text
):
    info = decoded(as_format_1(segmenter) | {"temperature": temperature, "threshold": threshold})
    assert text in info.card.usage_note
    assert task_named("segment").card_fields(info) == info.card


def test_format_1_gets_its_doubts_from_the_catalogue(classifier):
    fields = as_format_1(classifier)
    fields["credits"][0]["name"] = "rdd2022"
    assert "figshare" in decoded(fields).credits[0].doubts[0]


def test_format_1_is_pretrained_only_if_it_credits_weights(classifier):
    fields = as_format_1(classifier)
    fields["recipe"]["pretrained"] = True
    assert not decoded(fields).recipe.pretrained
    name = "resnet18.a1_in1k"
    fields["credits"][0] |= {"name": name, "attribution": f"Pretrained weights {name}"}
    assert decoded(fields).recipe.pretrained
    assert decoded(fields).base_model == f"timm/{name}"
    assert name not in decoded(fields).private.sources
