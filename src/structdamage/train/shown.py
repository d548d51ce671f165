"""The photos that a model's card shows, and their credits."""

from typing import Any

from structdamage.models.info import CardPicture
from structdamage.train.examples import E, in_fixed_shuffle

GALLERY = "examples.jpg"
_PHOTOS = 4


def choose(examples: list[E]) -> list[E]:
    """A card is published, so only rows that may be shared."""
    shareable = [example for example in examples if example.shard.terms.redistributable]
    return in_fixed_shuffle(shareable)[:_PHOTOS]


def licences(examples: list[E]) -> dict[str, str]:
    """By each source that is to be credited for them."""
    by_source = {}
    for example in examples:
        for source in example.shard.sources:
            by_source[source] = example.shard.terms.license
    return by_source


def card_pictures(results: dict[str, Any], *, caption: str) -> list[CardPicture]:
    """Of a finished run: none, if no photo could be shown."""
    if not results["shown"]:
        return []
    note = f"Photos, with marks added: {'; '.join(results['shown'])}."
    return [CardPicture(file=GALLERY, caption=caption, note=note)]


def costs(results: dict[str, Any], *, of_one: str) -> dict[str, int]:
    if "parameters" not in results:
        return {}
    return {
        "parameters": results["parameters"],
        f"FLOPs for one {of_one}": results["flops_per_crop"],
    }
