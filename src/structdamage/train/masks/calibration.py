"""A segmenter's temperature, and a one-class model's threshold, from validation pictures alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import expit, log_softmax

from structdamage.inference.masks import fold_unknown
from structdamage.inference.tiles import logit_bands
from structdamage.metrics.mask_scores import Hits, exact_hits, pooled, tolerant_hits
from structdamage.models.hardware import shared_out
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.taxonomy import IGNORE
from structdamage.train.examples import in_fixed_shuffle
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import MaskExample

_PICTURES = 100
_PIXELS_PER_PICTURE = 20_000
_MARGINS = np.linspace(-3, 3, 13)  # the thresholds that are tried, as logits


class Calibration(NamedTuple):
    temperature: float
    threshold: float | None  # on calibrated probabilities


class _Trial(NamedTuple):
    """How one picture fares at one of the margins."""

    tolerant: Hits
    exact: Hits


class _Evidence(NamedTuple):
    """What is kept of one picture."""

    logits: np.ndarray  # of a sample of its pixels: (outputs, pixels)
    truth: np.ndarray  # of the same pixels
    trials: list[_Trial]  # for each margin, if the model has one class


def calibrate(predictor: Predictor, cache: MaskCache, examples: list[MaskExample]) -> Calibration:
    def work(share: Sequence[MaskExample]) -> list[_Evidence]:
        return [_evidence(predictor, cache, example) for example in track(share, "Calibrating")]

    pictures = shared_out(in_fixed_shuffle(examples)[:_PICTURES], work)
    temperature = fit_temperature(
        logits=np.hstack([picture.logits for picture in pictures]),
        truth=np.hstack([picture.truth for picture in pictures]),
    )
    if len(predictor.info.classes) > 1:
        return Calibration(temperature, threshold=None)
    return Calibration(temperature, threshold=float(expit(_best_margin(pictures) / temperature)))


def fit_temperature(logits: np.ndarray, truth: np.ndarray) -> float:
    """Guo et al. 2017, for logits of shape (outputs, pixels)."""
    from scipy.optimize import minimize_scalar  # slow to import

    if not len(truth):
        return 1.0

    def surprise(log_temperature: float) -> float:
        log_p = log_softmax(logits / np.exp(log_temperature), axis=0)
        return -log_p[truth, np.arange(len(truth))].mean()

    best = minimize_scalar(surprise, bounds=(-1.5, 3), options={"xatol": 1e-2})
    return float(np.exp(best.x))


def _evidence(predictor: Predictor, cache: MaskCache, example: MaskExample) -> _Evidence:
    classes = predictor.info.classes
    pixels, truth = cache.whole(example)
    whole = torch.cat([band.cpu() for band in logit_bands(predictor, pixels)], dim=1)
    known = torch.tensor([example.drawn_for(classes)])
    logits = fold_unknown(whole[None], known)[0].numpy()

    sample = np.random.default_rng(0).integers(truth.size, size=_PIXELS_PER_PICTURE)
    sample = sample[truth.ravel()[sample] != IGNORE]
    return _Evidence(
        logits=logits.reshape(len(logits), -1)[:, sample],
        truth=truth.ravel()[sample],
        trials=_try_margins(logits, truth) if len(classes) == 1 else [],
    )


def _try_margins(logits: np.ndarray, truth: np.ndarray) -> list[_Trial]:
    is_valid = truth != IGNORE
    drawn = (truth == 1).view(np.uint8)
    lead = logits[1] - logits[0]
    trials = []
    for margin in _MARGINS:
        predicted = ((lead > margin) & is_valid).view(np.uint8)
        trials.append(_Trial(tolerant_hits(predicted, drawn), exact_hits(predicted, drawn)))
    return trials


def _best_margin(pictures: list[_Evidence]) -> float:
    """Of equally good ones, the nearest to 0."""
    merits = {}
    for index, margin in enumerate(_MARGINS):
        trials = [picture.trials[index] for picture in pictures]
        tolerant_f1 = pooled(trial.tolerant for trial in trials).scores().f1
        exact_f1 = pooled(trial.exact for trial in trials).scores().f1
        # Tolerant F1 alone would favour masks that are too thin to measure.
        merits[margin] = tolerant_f1 + exact_f1
    return max(merits, key=lambda margin: (merits[margin], -abs(margin)))
