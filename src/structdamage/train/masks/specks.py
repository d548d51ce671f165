"""The confidence below which a crack counts as a speck, from validation pictures alone."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from structdamage.inference.masks import all_cracks, is_crack
from structdamage.models.hardware import shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.train.examples import in_fixed_shuffle
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import Lesson, MaskExample

WITHOUT_VALIDATION = 0.5
_CANDIDATES = np.linspace(0.1, 0.7, 13)  # a few pictures must not set a rule that drops faint cracks
_PICTURES = 200  # of each lesson
_PIXELS = 20_000_000  # likewise
_SLACK = 0.01  # of merit, which is given up for a stricter rule


class Judged(NamedTuple):
    """The cracks that the model sees in one picture."""

    lesson: Lesson
    is_cracked: bool
    confidences: np.ndarray
    areas_px: np.ndarray
    right_px: np.ndarray  # of each, that a mask has too
    true_px: int


def fit_least_confidence(
    predictor: Predictor, cache: MaskCache, examples: list[MaskExample]
) -> float:
    """For a model whose temperature and threshold are set."""
    classes = predictor.info.classes
    chosen = []
    for lesson in (Lesson.MASK, Lesson.SOUND, Lesson.TILE):
        chosen += _sample([each for each in examples if each.lesson(classes) is lesson])

    def work(share: Sequence[MaskExample]) -> list[Judged]:
        return [_judge(predictor, cache, example) for example in track(share, "Finding specks")]

    return best_least_confidence(shared_out(chosen, work))


def best_least_confidence(pictures: list[Judged]) -> float:
    """The strictest that is about as good as any: new surfaces hold more that looks like a crack."""
    if not any(picture.is_cracked for picture in pictures):
        return WITHOUT_VALIDATION
    merits = np.array([_merit(pictures, least) for least in _CANDIDATES])
    if not merits.any():  # the model finds nothing yet, so there is nothing to go by
        return WITHOUT_VALIDATION
    return round(float(_CANDIDATES[merits >= merits.max() - _SLACK].max()), 2)


def _merit(pictures: list[Judged], least: float) -> float:
    """The F1 of the masks, plus the share of cracked pictures found, less that of false alarms."""
    right_px = 0
    all_px = 0
    found = []
    false_alarms = []
    for picture in pictures:
        is_kept = picture.confidences >= least
        (found if picture.is_cracked else false_alarms).append(is_kept.any())
        if picture.lesson is Lesson.MASK:
            right_px += picture.right_px[is_kept].sum()
            all_px += picture.areas_px[is_kept].sum() + picture.true_px
    return 2 * right_px / max(all_px, 1) + np.mean(found) - np.mean(false_alarms or [0])


def _sample(examples: list[MaskExample]) -> list[MaskExample]:
    """The sources take turns, until there are enough pictures or pixels."""
    shuffled = in_fixed_shuffle(examples)
    sources = sorted({example.source for example in examples})
    queues = [[each for each in shuffled if each.source == source] for source in sources]
    in_turn = [each for each in chain.from_iterable(zip_longest(*queues)) if each][:_PICTURES]
    pixels_before = np.cumsum([0, *(each.width * each.height for each in in_turn)])
    return [each for each, before in zip(in_turn, pixels_before) if before < _PIXELS]


def _judge(predictor: Predictor, cache: MaskCache, example: MaskExample) -> Judged:
    info = predictor.info
    lesson = example.lesson(info.classes)
    assert lesson
    pixels, truth = cache.whole(example)
    cracks = all_cracks(predictor, pixels, known=example.known(info.classes))
    crack_numbers = [number for number, name in enumerate(info.classes, 1) if is_crack(name)]
    is_true = np.isin(truth, crack_numbers).ravel()
    return Judged(
        lesson=lesson,
        is_cracked=lesson is Lesson.TILE or bool(is_true.any()),
        confidences=np.array([crack.confidence for crack in cracks]),
        areas_px=np.array([len(crack.places) for crack in cracks]),
        right_px=np.array([is_true[crack.places].sum() for crack in cracks]),
        true_px=int(is_true.sum()),
    )
