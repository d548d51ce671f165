"""The facts that presets declare, and those that are derived for other names."""

import pytest

from structdamage import UserError
from structdamage.models.backbones import starting_point
from structdamage.models.heads import HEADS
from structdamage.models.presets import (
    CLASSIFIERS,
    OUR_DECODERS,
    OURS,
    SEGMENTERS,
    SMP,
    backbone_named,
    classifier_preset,
    segmenter_preset,
)


@pytest.mark.parametrize(
    ("name", "recorded", "learning_rate"),
    [
        ("mobilenet-v2", "mobilenetv2_100.ra_in1k", 1e-3),
        ("VGG19", "vgg19.tv_in1k", 1e-4),
        ("timm/densenet121", "densenet121", 1e-3),
        ("vit_small_patch16_224", "vit_small_patch16_224", 1e-4),
    ],
)
def test_classifier_names(name, recorded, learning_rate):
    preset = classifier_preset(name)
    assert preset.name == recorded
    assert preset.backbone.learning_rate == learning_rate


@pytest.mark.parametrize(
    ("name", "backbone", "library", "learning_rate"),
    [
        ("UNet", "vgg13_bn", SMP, 1e-3),
        ("fcn-8s", "vgg16.tv_in1k", OURS, 1e-4),
        ("FPN:mit_b2", "mit_b2", SMP, 1e-4),
        ("fpn:resnet18", "resnet18", SMP, 1e-3),
        ("DeepLabV3Plus:resnet18", "resnet18", SMP, 1e-3),
        ("deeplabv3plus:resnet18", "resnet18", OURS, 1e-3),
        ("criss-cross:resnet18", "resnet18", OURS, 1e-3),
    ],
)
def test_segmenter_names(name, backbone, library, learning_rate):
    preset = segmenter_preset(name)
    assert preset.backbone.name == backbone
    assert preset.library == library
    assert preset.backbone.learning_rate == learning_rate


def test_an_unknown_segmenter_gets_a_suggestion():
    with pytest.raises(UserError, match="Did you mean 'segformer'"):
        segmenter_preset("segfromer")


@pytest.mark.parametrize("name", [*CLASSIFIERS, *SEGMENTERS])
def test_a_backbone_has_the_same_facts_when_it_is_named_freely(name):
    """A checkpoint records a classifier by timm's name, and is fine-tuned by that."""
    backbone = (CLASSIFIERS | SEGMENTERS)[name].backbone
    assert backbone_named(backbone.name) == backbone


@pytest.mark.parametrize("name", SEGMENTERS)
def test_a_segmenter_names_the_library_that_has_its_decoder(name):
    preset = SEGMENTERS[name]
    assert preset.library == (OURS if preset.decoder in HEADS else SMP)


@pytest.mark.parametrize(
    ("preset", "licence"),
    [
        (CLASSIFIERS["MobileNetV2"], "Apache-2.0"),
        (SEGMENTERS["segformer"], "LicenseRef-NVIDIA-noncommercial"),
    ],
)
def test_pretrained_weights_bring_their_terms(preset, licence):
    assert starting_point(preset, pretrained=True).weights.terms.license == licence
    assert starting_point(preset, pretrained=False).weights is None


@pytest.mark.parametrize("preset", [CLASSIFIERS["ResNet152V2"], SEGMENTERS["unet"]])
def test_some_presets_always_start_from_random_weights(preset):
    assert starting_point(preset, pretrained=True).weights is None


def test_our_decoders_are_known_without_torch():
    assert set(HEADS) == OUR_DECODERS


@pytest.mark.parametrize(
    ("preset", "repository"),
    [
        (CLASSIFIERS["MobileNetV2"], "timm/mobilenetv2_100.ra_in1k"),
        (classifier_preset("resnet18"), "timm/resnet18.a1_in1k"),
        (SEGMENTERS["segformer"], "smp-hub/mit_b0.imagenet"),
        (SEGMENTERS["unet"], ""),
    ],
)
def test_pretrained_weights_name_their_repository(preset, repository):
    assert starting_point(preset, pretrained=True).repository == repository
