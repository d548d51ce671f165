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
_CANDIDATES = [step / 20 for step in range(2, 17)]  # up to 0.8
_PICTURES = 200  # of each lesson
_PIXELS = 20_000_000  # likewise
# What a rule may cost, beside the best one
_F1_SLACK = 0.01
_KEPT_SHARE = 0.9  # of the cracked pictures that are found
_MOST_FALSE_ALARMS = 0.05
_KEPT_SHARE_TO_BE_QUIET = 0.85


class Judged(NamedTuple):
    """The cracks that the model sees in one picture."""

    lesson: Lesson
    is_cracked: bool
    confidences: np.ndarray
    areas_px: np.ndarray
    right_px: np.ndarray  # of each, that a mask has too
    true_px: int


class _Outcome(NamedTuple):
    f1: float  # of the masks
    found: float
    false_alarms: float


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
    """The strictest that costs little, since new surfaces hold more that looks like a crack.

    It may cost more, if the validation pictures still raise false alarms.
    """
    outcomes = {least: _outcome(pictures, least) for least in _CANDIDATES}
    best_f1 = max(outcome.f1 for outcome in outcomes.values())
    most_found = outcomes[_CANDIDATES[0]].found
    if not most_found:  # there is nothing to go by
        return WITHOUT_VALIDATION
    cheap = [_CANDIDATES[0]]
    quiet = []
    for least, (f1, found, false_alarms) in outcomes.items():
        if f1 >= best_f1 - _F1_SLACK and found >= _KEPT_SHARE * most_found:
            cheap.append(least)
        if false_alarms <= _MOST_FALSE_ALARMS and found >= _KEPT_SHARE_TO_BE_QUIET * most_found:
            quiet.append(least)
    return max(cheap + quiet[:1])


def _outcome(pictures: list[Judged], least: float) -> _Outcome:
    right_px = 0
    all_px = 0
    found: list[bool] = []
    false_alarms: list[bool] = []
    for picture in pictures:
        is_kept = picture.confidences >= least
        if picture.is_cracked:
            found.append(bool(is_kept.any()))
        else:
            false_alarms.append(bool(is_kept.any()))
        if picture.lesson is Lesson.MASK:
            right_px += picture.right_px[is_kept].sum()
            all_px += picture.areas_px[is_kept].sum() + picture.true_px
    return _Outcome(
        f1=2 * right_px / max(all_px, 1),
        found=float(np.mean(found or [False])),
        false_alarms=float(np.mean(false_alarms or [False])),
    )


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
