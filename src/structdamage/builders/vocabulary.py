"""The words that people commonly use for classes, splits and folders."""

import re
import unicodedata
from functools import lru_cache

from structdamage.dataset.source import Source, Split
from structdamage.taxonomy import LABEL_TARGETS, NAMES

IMAGE_FOLDERS = {"image", "images", "img", "imgs", "jpegimages", "photos", "frames", "rgb"}
MASK_FOLDERS = {
    "mask",
    "masks",
    "label",
    "labels",
    "lab",
    "gt",
    "groundtruth",
    "annotation",
    "annotations",
    "seg",
    "segmentationclass",
    "ann",
    "anno",
}
# Words that tell what kind of file a folder holds, and nothing of its pictures
_ROLE_WORDS = (
    IMAGE_FOLDERS | MASK_FOLDERS | {"xml", "xmls", "json", "txt", "ground", "truth", "original"}
)
_SPLIT_WORD = re.compile(r"(train|val|test)(?:ing|id|idation)?(?:\d*|crop|data|set|dev|challenge)")
_SPLITS: dict[str, Split] = {"train": "train", "val": "validation", "test": "test"}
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
    folded = unicodedata.normalize("NFKC", word).casefold()
    return re.sub(r"[\s_-]+", "", folded).rstrip(".")


def _targets_by_word() -> dict[str, str]:
    """Plurals, then proper names, then synonyms: where two are spelt alike, the later wins."""
    targets = {plain(f"{name}s"): name for name in NAMES}
    targets |= {plain(name): name for name in LABEL_TARGETS}
    for name, synonyms in _SYNONYMS.items():
        for synonym in synonyms.split(","):
            targets[plain(synonym)] = name
    return targets


_TARGETS = _targets_by_word()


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
    match = _SPLIT_WORD.fullmatch(plain(word))
    return _SPLITS[match[1]] if match else None


@lru_cache(maxsize=4096)
def split_of(folder: str) -> Split | None:
    """The split that the innermost folder with a split's name stands for."""
    for name in reversed(folder.split("/")):
        meaningful = [word for word in words(name) if word not in _ROLE_WORDS]
        splits = [split_named(word) for word in meaningful if not word.isdigit()]
        # Every word must be a split's: "test_images" is one, and "load test" is not.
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
