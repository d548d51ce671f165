"""Where a new network starts: its pretrained weights, their terms and the input they expect."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import timm
from timm.data import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from timm.models import PretrainedCfg

from structdamage.errors import UserError, suggest
from structdamage.hub.access import explained
from structdamage.licenses.terms import UNKNOWN, Terms, terms_of
from structdamage.models.info import Credit
from structdamage.models.presets import TIMM, TRANSFORMERS, Preset
from structdamage.models.stock_files import preprocessing, stated_licence

LISTED_MODELS = 15  # in a message, of timm's more than a thousand


@dataclass(frozen=True, kw_only=True)
class StartingPoint:
    mean: tuple[float, ...]
    std: tuple[float, ...]
    weights: Credit | None  # None for random ones
    repository: str  # of those weights on the Hub, if they are there


def starting_point(preset: Preset, *, pretrained: bool) -> StartingPoint:
    """`pretrained` is a wish: some presets have no weights to start from."""
    backbone = preset.backbone
    name = backbone.name
    if backbone.library == TIMM:
        config = _timm_config(backbone.name)
        mean = config.mean
        std = config.std
        has_weights = config.has_weights
        licence = backbone.license or config.license
        repository = _timm_repository(config)
    elif backbone.library == TRANSFORMERS:
        settings = preprocessing(backbone.name)
        mean = settings.get("image_mean", IMAGENET_DEFAULT_MEAN)
        std = settings.get("image_std", IMAGENET_DEFAULT_STD)
        if not settings.get("do_normalize", True):
            mean, std = (0, 0, 0), (1, 1, 1)
        has_weights = True
        licence = stated_licence(backbone.name)
        name = preset.name.partition(":")[2]
        repository = "" if Path(backbone.name).is_dir() else name
    else:
        mean = IMAGENET_DEFAULT_MEAN
        std = IMAGENET_DEFAULT_STD
        has_weights = True
        licence = backbone.license
        repository = f"smp-hub/{backbone.name}.imagenet"
    weights = None
    if pretrained and has_weights and not preset.from_scratch:
        weights = Credit(
            name=name,
            attribution=f"Pretrained weights {name}",
            terms=_terms_or_unknown(licence),
        )
    return StartingPoint(
        mean=tuple(mean), std=tuple(std), weights=weights, repository=repository if weights else ""
    )


def downloading_weights(preset: Preset) -> AbstractContextManager[None]:
    """Within it, a download that fails becomes a message for the user."""
    return explained(f"the weights of {preset.backbone.name} (--no-pretrained trains without them)")


def _timm_config(name: str) -> PretrainedCfg:
    try:
        config = timm.get_pretrained_cfg(name)
    except RuntimeError as error:  # timm has the architecture, but no weights with this tag
        raise UserError(f"{error} Choose one that timm lists.") from error
    if config is None:
        advice = suggest(name, timm.list_models(), LISTED_MODELS)
        raise UserError(f"timm has no model {name!r}. {advice}")
    return config


def _timm_repository(config: PretrainedCfg) -> str:
    repository, _, _ = (config.hf_hub_id or "").partition("@")
    return repository


def _terms_or_unknown(licence: str | None) -> Terms:
    try:
        return terms_of(licence or UNKNOWN)
    except UserError:
        return terms_of(UNKNOWN)
