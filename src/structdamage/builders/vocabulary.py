"""The words that people commonly use for classes, splits and folders."""

import re
import unicodedata
from functools import lru_cache

from structdamage.dataset.source import Source, Split
from structdamage.taxonomy import LABEL_TARGETS, NAMES

IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages", "photos", "frames", "rgb"}
MASK_FOLDERS = {
    *("mask", "masks", "label", "labels", "lab", "gt", "groundtruth", "annotation", "annotations"),
    *("seg", "segmentationclass", "ann", "anno"),
}
_ROLE_WORDS = (
    IMAGE_FOLDERS | MASK_FOLDERS | {"xml", "xmls", "json", "txt", "ground", "truth", "original"}
)
_SPLIT = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:\d*|crop|data|set|dev|challenge)")
_SYNONYMS = {
    "crack": "cracked, cracking, with crack, with cracks, foreground",
    "undamaged": "negative, uncracked, non cracked, no crack, no cracks, non crack, not cracked,"
    " without crack, without cracks, intact, sound, normal, no damage, healthy",
    "damage": "positive, damaged, defect, defects",
    "longitudinal_crack": "longitudinal, d00",
    "transverse_crack": "transverse, transversal, transversal crack, lateral, lateral crack, d10",
    "alligator_crack": "alligator, crocodile crack, fatigue crack, d20",
    "pothole": "d40",
    "rut": "rutting",
    "spalling": "spall, spallation",
    "corrosion": "rust, corrosion stain",
    "exposed_rebar": "exposed bars, exposed reinforcement",
    "discolouration": "discoloration",
    "vegetation": "plant, plants",
    "patch": "repair, repair area, patches",
    "manhole": "manhole cover",
    "brick": "bricks",
    "decks": "deck",
    "pavements": "pavement",
    "road": "roads",
    "walls": "wall",
}


@lru_cache(maxsize=4096)
def plain(word: str) -> str:
    """A word without the case, spaces, hyphens and underscores that people vary."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", word).casefold()).rstrip(".")


_TARGETS = (
    {plain(f"{name}s"): name for name in NAMES}
    | {plain(name): name for name in LABEL_TARGETS}
    | {plain(word): name for name, words in _SYNONYMS.items() for word in words.split(",")}
)


def target_named(label: str) -> str | None:
    """The class, surface or verdict that a label means in plain English."""
    return _TARGETS.get(plain(label))


class LabelMap:
    """A source's labels: as it declares them, otherwise by their plain meaning."""

    def __init__(self, source: Source) -> None:
        self._declared = {plain(label): target for label, target in source.labels.items()}

    def get(self, label: str) -> str | None:
        return self._declared.get(plain(label)) or target_named(label)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", name.casefold())


def split_named(word: str) -> Split | None:
    splits: dict[str, Split] = {"train": "train", "val": "validation", "test": "test"}
    return splits[found[1]] if (found := _SPLIT.fullmatch(plain(word))) else None


@lru_cache(maxsize=4096)
def split_of(folder: str) -> Split | None:
    """The split that the innermost folder with a split's name stands for."""
    for name in reversed(folder.split("/")):
        if meaningful := [word for word in words(name) if word not in _ROLE_WORDS]:
            splits = [split_named(word) for word in meaningful if not word.isdigit()]
            if splits and all(splits):
                return splits[-1]
    return None


@lru_cache(maxsize=4096)
def without_roles(folder: str) -> tuple[str, ...]:
    """What a folder of images and its folder of annotations have in common."""
    return tuple(split_named(word) or word for word in words(folder) if word not in _ROLE_WORDS)


def is_structural(name: str) -> bool:
    """Whether a folder's name tells a split or a role, rather than a class or a place."""
    return not without_roles(name) or split_of(name) is not None
