"""The pretrained network, and the user's own models."""

import shutil

import pytest
import timm
from helpers import build_own, encode, voc
from huggingface_hub.errors import LocalEntryNotFoundError

import structdamage
from structdamage.builders.synthetic import cracked
from structdamage.inference.answers import Answer
from structdamage.models.checkpoint import Checkpoint
from structdamage.reviewing import backbone, model_answers


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("STRUCTDAMAGE_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="module")
def boxed(tmp_path_factory):
    """The box of 7.jpg is in a corner, away from its crack."""
    files = {}
    for number in range(24):
        pixels, mask = cracked(number)
        ys, xs = mask.nonzero()
        corners = (1, 1, 40, 30) if number == 7 else (xs.min(), ys.min(), xs.max(), ys.max())
        files[f"{number}.jpg"] = encode(pixels, "JPEG", quality=92)
        files[f"{number}.xml"] = voc("crack", size=(192, 128), corners=corners)
    return build_own(tmp_path_factory.mktemp("boxed"), files, workers=1, trace=False).out


def test_a_network_describes_each_picture_once(spoiled, mask_faults, own_cache, monkeypatch):
    create = timm.create_model

    def small_and_random(name, pretrained, img_size):
        return create(name, img_size=img_size, patch_size=56, embed_dim=96, mlp_ratio=0.5)

    monkeypatch.setattr(timm, "create_model", small_and_random)
    first = structdamage.review(spoiled / "structdamage")
    assert not first.notes
    assert set(mask_faults) <= {line.id for line in first.lines[:12]}
    monkeypatch.delattr(backbone, "load_network")
    assert structdamage.review(spoiled / "structdamage").lines == first.lines


def test_without_its_weights_the_rest_is_done(reviewed, spoiled, monkeypatch):
    def offline(*_, **__):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr(timm, "create_model", offline)
    result = structdamage.review(spoiled / "structdamage")
    assert result.lines == reviewed.lines
    assert f"The Hub failed for timm/{backbone.WEIGHTS}" in result.notes[0]


@pytest.mark.slow
def test_the_real_network(spoiled, flipped, mask_faults, own_cache):
    result = structdamage.review(spoiled / "structdamage")
    assert not result.notes
    planted = {*flipped, *mask_faults}
    assert planted <= {line.id for line in result.lines[: 2 * len(planted)]}


def test_a_segmenter_disagrees_with_masks_and_classes(segmenter, spoiled, mask_faults, monkeypatch):
    result = structdamage.review(spoiled / "structdamage", model=segmenter)
    reasons = {line.id: line.reason for line in result.lines}
    assert all("model disagrees" in reasons[row_id] for row_id in mask_faults)
    assert "model disagrees: labelled undamaged, looks damaged" in reasons["tiles/Uncracked/3.jpg"]
    monkeypatch.delattr(model_answers, "LoadedModel")
    assert structdamage.review(spoiled / "structdamage", model=segmenter).lines == result.lines


def test_a_segmenter_disagrees_with_a_box(segmenter, boxed):
    first = structdamage.review(boxed, model=segmenter).lines[0]
    assert first.id == "mine/7.jpg"
    assert "boxes do not fit" in first.reason
    assert "model disagrees" in first.reason


def test_a_classifier_that_knows_other_labels_says_so(classifier, boxed):
    assert Checkpoint(classifier).info.target == "surface"
    notes = structdamage.review(boxed, model=classifier).notes
    assert notes == ["The model can judge none of these labels."]


class SeesDarkPixels:
    """Stands in for the task of a classifier of damage."""

    squashes = False

    def predictor(self, checkpoint):
        return None

    def answer(self, predictor, pictures):
        for picture in pictures:
            pixels = picture.pixels
            chance = 0.99 if pixels.min() < 0.6 * pixels.mean() else 0.01
            probabilities = {"undamaged": 1 - chance, "damaged": chance}
            yield Answer(picture=picture, probabilities=probabilities)


def test_a_classifier_of_damage_disagrees_with_classes_and_boxes(
    classifier, spoiled, flipped, boxed, tmp_path, monkeypatch
):
    model = shutil.copytree(classifier, tmp_path / "model")
    info = Checkpoint(model).info
    info.target = "damaged"
    info.save(model)
    monkeypatch.setattr(model_answers, "task_named", lambda name: SeesDarkPixels())

    def disputed(dataset):
        lines = structdamage.review(dataset, model=model).lines
        return [line.id for line in lines if "model disagrees" in line.reason]

    assert set(disputed(spoiled / "structdamage")[:3]) == {*flipped, "outlines/images/2.jpg"}
    assert disputed(boxed)[0] == "mine/7.jpg"
