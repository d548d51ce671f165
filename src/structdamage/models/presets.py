"""The architectures of the four papers, and the same facts for any other that a user names."""

from dataclasses import dataclass, replace
from pathlib import Path

from structdamage.builders.vocabulary import plain
from structdamage.errors import UserError, suggest

# Libraries, as the Hub names them
TIMM = "timm"
SMP = "segmentation-models-pytorch"
TRANSFORMERS = "transformers"
OURS = "structdamage"

_USUAL_RATE = 1e-3
_GENTLE_RATE = 1e-4  # networks without batch normalisation diverge at the usual rate


@dataclass(frozen=True)
class Backbone:
    """The layers that see the picture, and the weights that they may start from."""

    name: str  # as its library has it
    library: str = TIMM
    learning_rate: float = _USUAL_RATE
    license: str | None = None  # of the weights; None where timm states it


@dataclass(frozen=True, kw_only=True)
class Preset:
    """An architecture, with all that training needs to know of it."""

    name: str  # as a checkpoint records it
    backbone: Backbone
    library: str  # which the card names for loading the trained model
    decoder: str = ""  # of a segmenter
    pooling: str | None = None  # of a classifier, in place of its own
    decoder_channels: tuple[int, ...] = ()  # in place of the decoder's own
    # Where new layers need a higher learning rate than pretrained ones bear
    learning_rate: float | None = None  # in place of the backbone's
    backbone_share: float = 1  # of that rate, for a pretrained backbone
    from_scratch: bool = False  # never starts from pretrained weights


def _classifier(backbone: Backbone) -> Preset:
    return Preset(name=backbone.name, backbone=backbone, library=TIMM)


def _gentle(name: str) -> Backbone:
    return Backbone(name, learning_rate=_GENTLE_RATE)


def backbone_named(name: str) -> Backbone:
    """The one place where facts are read off a name, for a backbone that no preset declares."""
    if name.startswith("mit_"):  # SegFormer's encoders, which timm lacks
        return replace(_MIT_B0, name=name)
    if any(family in name for family in ("vit_", "vgg16", "vgg19")):
        return _gentle(name)
    return Backbone(name)


def _slim_unet(name: str, encoder: str) -> Preset:
    return Preset(
        name=name,
        decoder="Unet",
        decoder_channels=(128, 64, 32, 16, 16),
        backbone=backbone_named(encoder),
        library=SMP,
        learning_rate=3e-3,
        backbone_share=0.1,
    )


def _max_pooled(name: str, backbone: str) -> Preset:
    return Preset(
        name=name, backbone=Backbone(backbone), library=TIMM, pooling="max", learning_rate=3e-4
    )


def _boxnet(name: str, backbone: str) -> Preset:
    return Preset(
        name=name,
        backbone=Backbone(backbone),
        library=OURS,
        learning_rate=4e-3,
        backbone_share=0.15,
    )


def _by_name(*presets: Preset) -> dict[str, Preset]:
    return {preset.name: preset for preset in presets}


_ATTO = "convnext_atto.d2_in1k"
_TINY = "convnext_tiny.fb_in22k_ft_in1k"
_VGG16 = _gentle("vgg16.tv_in1k")
_VIT_B32 = _gentle("vit_base_patch32_224.augreg_in21k_ft_in1k")
_MIT_B0 = Backbone(
    "mit_b0", library=SMP, learning_rate=_GENTLE_RATE, license="LicenseRef-NVIDIA-noncommercial"
)

# By the names that the StructDamage paper gives them
CLASSIFIERS = {
    "DenseNet121": _classifier(Backbone("densenet121.tv_in1k")),
    "DenseNet169": _classifier(Backbone("densenet169.tv_in1k")),
    "DenseNet201": _classifier(Backbone("densenet201.tv_in1k")),
    "EfficientNetV2B0": _classifier(Backbone("tf_efficientnetv2_b0.in1k")),
    "EfficientNetV2B1": _classifier(Backbone("tf_efficientnetv2_b1.in1k")),
    "MobileNetV2": _classifier(Backbone("mobilenetv2_100.ra_in1k")),
    "ResNet50V2": _classifier(Backbone("resnetv2_50.a1h_in1k")),
    "ResNet101V2": _classifier(Backbone("resnetv2_101.a1h_in1k")),
    "ResNet152V2": _classifier(Backbone("resnetv2_152")),  # timm has no weights for it
    "VGG16": _classifier(_VGG16),
    "VGG19": _classifier(_gentle("vgg19.tv_in1k")),
    "ViT-B16": _classifier(_gentle("vit_base_patch16_224.augreg_in21k_ft_in1k")),
    "ViT-B32": _classifier(_VIT_B32),
    "ViT-L16": _classifier(_gentle("vit_large_patch16_224.augreg_in21k_ft_in1k")),
    "ViT-L32": _classifier(_gentle("vit_large_patch32_224.orig_in21k")),
}
# A crack covers little of a picture, so these keep the strongest sign of one, not the mean.
DAMAGE_CLASSIFIERS = _by_name(
    _max_pooled("convnext-atto-max", _ATTO), _max_pooled("convnext-tiny-max", _TINY)
)
PAVEMENTSCAPES = _by_name(
    Preset(name="fcn-32s", decoder="fcn-32s", backbone=_VGG16, library=OURS),
    Preset(name="fcn-16s", decoder="fcn-16s", backbone=_VGG16, library=OURS),
    Preset(name="fcn-8s", decoder="fcn-8s", backbone=_VGG16, library=OURS),
    Preset(name="unet-vgg16", decoder="Unet", backbone=_VGG16, library=SMP),
    Preset(name="deeplabv3plus-vgg16", decoder="deeplabv3plus", backbone=_VGG16, library=OURS),
    Preset(name="self-attention", decoder="self-attention", backbone=_VGG16, library=OURS),
    Preset(name="criss-cross", decoder="criss-cross", backbone=_VGG16, library=OURS),
    Preset(name="double-attention", decoder="double-attention", backbone=_VGG16, library=OURS),
    Preset(name="segmentation-transformer", decoder="transformer", backbone=_VIT_B32, library=OURS),
)
SEGMENTERS = _by_name(
    Preset(
        name="unet-resnet34", decoder="Unet", backbone=Backbone("resnet34.a1_in1k"), library=SMP
    ),
    Preset(
        name="unet-resnet18", decoder="Unet", backbone=Backbone("resnet18.a1_in1k"), library=SMP
    ),
    _slim_unet("unet-convnext-atto", _ATTO),
    _slim_unet("unet-convnext-tiny", _TINY),
    # NCCD-PF's: double convolutions
    Preset(
        name="unet", decoder="Unet", backbone=Backbone("vgg13_bn"), library=SMP, from_scratch=True
    ),
    Preset(name="segformer", decoder="Segformer", backbone=_MIT_B0, library=SMP),
    *PAVEMENTSCAPES.values(),
)
DETECTORS = _by_name(
    _boxnet("boxnet-convnext-atto", _ATTO),
    _boxnet("boxnet-convnext-tiny", _TINY),
)
# Spelled exactly so. Any other is segmentation-models-pytorch's, in capitals or not.
OUR_DECODERS = {preset.decoder for preset in SEGMENTERS.values() if preset.library == OURS}


def classifier_preset(name: str) -> Preset:
    """For one of our classifiers in any spelling, or else for a name of timm's."""
    for known, preset in (CLASSIFIERS | DAMAGE_CLASSIFIERS).items():
        if plain(known) == plain(name):
            return preset
    return _classifier(backbone_named(name.removeprefix("timm/")))


def segmenter_preset(name: str) -> Preset:
    """For one of `SEGMENTERS`, or for DECODER:ENCODER."""
    if ":" not in name:
        name = name.lower()
        if name not in SEGMENTERS:
            raise UserError(f"There is no model {name!r}. {suggest(name, SEGMENTERS)}")
        return SEGMENTERS[name]
    decoder, _, encoder = name.rpartition(":")
    library = OURS if decoder in OUR_DECODERS else SMP
    return Preset(name=name, decoder=decoder, backbone=backbone_named(encoder), library=library)


def detector_preset(name: str) -> Preset:
    """For one of `DETECTORS`, a backbone of timm's, or the folder or Hub id of a stock detector."""
    if name.lower() in DETECTORS:
        return DETECTORS[name.lower()]
    prefix = f"{TRANSFORMERS}:"
    name = name.removeprefix("timm/")
    if not name.startswith(prefix) and Path(name).name == name:
        return _boxnet(name, name)
    location = name.removeprefix(prefix)
    # A folder's path would be published on the card.
    shown = Path(location).resolve().name if Path(location).is_dir() else location
    backbone = Backbone(location, library=TRANSFORMERS, learning_rate=_GENTLE_RATE)
    return Preset(name=prefix + shown, backbone=backbone, library=TRANSFORMERS)
