"""NCCD-PF's Table 2: what plain image filters make of narrow cracks, without any learning."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from structdamage.imaging.overlay import contact_sheet, fit_square
from structdamage.inference.tables import Table
from structdamage.metrics.mask_scores import Hits, exact_hits, pooled, tolerant_hits
from structdamage.models.hardware import processes
from structdamage.taxonomy import IGNORE
from structdamage.train.examples import in_fixed_shuffle
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import MaskExample

_TUNING_PICTURES = 100
_MARKED_SHARES = np.geomspace(0.001, 0.2, 12)  # of all pixels; they give the thresholds to try
_SHOWN = 3
_SIDE_PX = 224
Filter = Callable[[np.ndarray], np.ndarray]  # from grey pixels to a sign of a crack


def _blurred(grey: np.ndarray) -> np.ndarray:
    return cv2.GaussianBlur(grey, (0, 0), 1.5)


def _edges(grey: np.ndarray) -> np.ndarray:
    return cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))


def _dark(grey: np.ndarray) -> np.ndarray:
    return np.median(grey) - grey


FILTERS: dict[str, Filter] = {
    "thresholding": _dark,
    "Gauss filter": lambda grey: _dark(_blurred(grey)),
    "sharpening": lambda grey: _dark(3 * grey - 2 * _blurred(grey)),
    "Sobel filter": _edges,
}


def filter_table(
    cache: MaskCache, *, tuning: list[MaskExample], test: list[MaskExample], picture: Path
) -> Table:
    """Each has the threshold with the best F1 on `tuning`. The paper only shows a `picture`."""
    tuning = in_fixed_shuffle(tuning)[:_TUNING_PICTURES]
    table = []
    thresholds = {}
    for name, method in FILTERS.items():
        samples = [method(_grey(cache, example)[0]).ravel()[::7] for example in tuning]
        candidates = np.quantile(np.concatenate(samples), 1 - _MARKED_SHARES).tolist()
        f1s = [hits.scores().f1 for hits in _hits(cache, tuning, method, candidates, exact_hits)]
        thresholds[name] = candidates[int(np.argmax(f1s))]
        (exact,) = _hits(cache, test, method, [thresholds[name]], exact_hits)
        (tolerant,) = _hits(cache, test, method, [thresholds[name]], tolerant_hits)
        f1 = exact.scores().f1
        table.append(
            {"method": name, "iou": f1 / (2 - f1), "f1": f1, "tolerant_f1": tolerant.scores().f1}
        )
    if processes().is_main_process:
        _draw(cache, in_fixed_shuffle(test)[:_SHOWN], thresholds, picture)
    return table


def _hits(
    cache: MaskCache,
    examples: list[MaskExample],
    method: Filter,
    thresholds: list[float],
    count: Callable[[np.ndarray, np.ndarray], Hits],
) -> list[Hits]:
    """For each threshold, pooled over the pictures."""
    by_picture = []
    for example in examples:
        grey, truth = _grey(cache, example)
        signs = np.where(truth == IGNORE, -np.inf, method(grey))
        drawn = (truth == 1).view(np.uint8)
        by_picture.append([count((signs > each).view(np.uint8), drawn) for each in thresholds])
    return [pooled(column) for column in zip(*by_picture)]


def _grey(cache: MaskCache, example: MaskExample) -> tuple[np.ndarray, np.ndarray]:
    pixels, truth = cache.whole(example)
    return cv2.cvtColor(pixels.astype(np.float32), cv2.COLOR_RGB2GRAY), truth


def _draw(
    cache: MaskCache, examples: list[MaskExample], thresholds: dict[str, float], path: Path
) -> None:
    rows = []
    for example in examples:
        pixels, truth = cache.whole(example)
        grey, _ = _grey(cache, example)
        masks = {"photo": None, "label": truth}
        for name, method in FILTERS.items():
            masks[name] = (method(grey) > thresholds[name]).view(np.uint8)
        rows.append([(fit_square(pixels, _SIDE_PX, mask), name) for name, mask in masks.items()])
    contact_sheet(rows, _SIDE_PX).save(path)
