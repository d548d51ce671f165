"""Decoders on encoders other than those of the presets."""

from types import SimpleNamespace

import pytest
import torch

from structdamage import UserError
from structdamage.models import segmenters
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.weights import restore


def tried_out(name):
    preset = segmenters.preset_named(name)
    module = segmenters.create(preset, class_count=1, pretrained=False)
    segmenters.try_out(module, preset, side_px=64)
    return module


@pytest.mark.parametrize(
    "name",
    [
        "deeplabv3plus:resnet18",
        "deeplabv3plus:test_convnext",  # whose finest stage is at stride 4
        "self-attention:resnet18",
        "double-attention:test_efficientnet",
        "pspnet:test_efficientnet",
    ],
)
def test_every_layer_that_is_trained_gets_a_gradient(name):
    module = tried_out(name).train()
    logits = module(torch.randn(2, 3, 64, 96))
    logits.sum().backward()
    assert logits.shape == (2, 2, 64, 96)
    assert all(
        weights.requires_grad == (weights.grad is not None) for weights in module.parameters()
    )


@pytest.mark.parametrize(
    "name", ["transformer:test_resnet", "Unet:test_vit", "fcn-8s:mit_b0", "pan:test_resnet"]
)
def test_a_pair_that_does_not_fit_is_explained(name):
    with pytest.raises(UserError, match="does not work on"):
        tried_out(name)


def test_an_unknown_decoder_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'fpn'"):
        segmenters.preset_named("fnp:resnet18")


def test_segformer_is_fine_tuned_on_other_classes(tmp_path):
    """Its encoder cannot be made on torch's meta device."""

    def create(class_count):
        preset = segmenters.preset_named("segformer")
        return segmenters.create(preset, class_count=class_count, pretrained=False)

    segmenters.save(create(1), None, tmp_path)
    checkpoint = Checkpoint(tmp_path, info=SimpleNamespace(classes=["crack"]))
    tuned = restore(checkpoint, create, ["crack", "pothole"])
    assert tuned(torch.zeros(1, 3, 64, 64)).shape == (1, 3, 64, 64)
