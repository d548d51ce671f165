"""CrackEvo's scores for sequences of frames: how well a growing crack is followed."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from scipy.stats import spearmanr

from structdamage.inference.tables import Table
from structdamage.metrics.mask_scores import HEADLINE, MaskCounts, summarise
from structdamage.train.examples import Example


class ScoredFrame(NamedTuple):
    example: Example
    counts: MaskCounts


def sequences(frames: list[ScoredFrame]) -> list[list[MaskCounts]]:
    """Each in the order of its frames."""
    return [[frame.counts for frame in own] for own in _by_sequence(frames).values()]


def area_curves(frames: list[ScoredFrame]) -> dict[str, list[tuple[int, int, int]]]:
    """For each sequence and frame: its number, the labelled area and the predicted one."""
    return {
        name: [
            (example.frame or 0, counts.tolerant.true_px, counts.tolerant.predicted_px)
            for example, counts in own
        ]
        for name, own in sorted(_by_sequence(frames).items())
    }


def _by_sequence(frames: list[ScoredFrame]) -> dict[str, list[ScoredFrame]]:
    by_sequence = defaultdict(list)
    for frame in sorted(frames, key=lambda frame: frame.example.frame or 0):
        by_sequence[frame.example.sequence or frame.example.group].append(frame)
    return by_sequence


def pooled_scores(frames: list[ScoredFrame]) -> dict[str, float]:
    """Over all pixels; and the mean of the sequences' IoUs, in which a long one counts once."""
    summary = summarise([frame.counts for frame in frames])
    scores = {name: summary[name] or 0.0 for name in HEADLINE}
    ious = [summarise(sequence)["iou"] for sequence in sequences(frames)]
    known_ious = [iou for iou in ious if iou is not None]
    scores["sequence_mean_iou"] = float(np.mean(known_ious)) if known_ious else 0.0
    return scores


def early_and_late(frames: list[ScoredFrame]) -> Table:
    """Early is below half the sequence's largest labelled area. Scores are means over frames."""
    scores_by_stage = defaultdict(list)
    for sequence in sequences(frames):
        largest_px = max(counts.tolerant.true_px for counts in sequence)
        for counts in sequence:
            hits = counts.tolerant
            if not hits.is_empty:
                stage = "early" if hits.true_px < largest_px / 2 else "late"
                scores_by_stage[stage].append(hits.scores())
    table = []
    for stage, scores in sorted(scores_by_stage.items()):
        precision, recall, f1 = np.mean(scores, axis=0).tolist()
        line = {
            "stage": stage,
            "frames": len(scores),
            "tolerant_precision": precision,
            "tolerant_recall": recall,
            "tolerant_f1": f1,
        }
        table.append(line)
    return table


def curve_agreement(frames: list[ScoredFrame]) -> dict[str, Any]:
    """Medians over the sequences whose labelled area changes."""
    correlations = []
    differences = []
    for sequence in sequences(frames):
        predicted_px = np.array([counts.tolerant.predicted_px for counts in sequence], float)
        true_px = np.array([counts.tolerant.true_px for counts in sequence], float)
        if true_px[-1] == true_px[0]:
            continue
        is_flat = np.ptp(predicted_px) == 0
        correlations.append(0.0 if is_flat else spearmanr(predicted_px, true_px).statistic)
        differences.append(np.abs(_growth_curve(predicted_px) - _growth_curve(true_px)).mean())
    return {
        "tests": len(differences),
        "rank_correlation": _median(correlations),
        "growth_curve_difference": _median(differences),
    }


def _growth_curve(areas_px: np.ndarray) -> np.ndarray:
    """From 0 in the first frame to 1 in the last, or all 0 if it ends where it began."""
    growth_px = areas_px - areas_px[0]
    if growth_px[-1] == 0:
        return np.zeros_like(growth_px)
    return growth_px / growth_px[-1]


def _median(values: list[float]) -> float | None:
    return float(np.median(values)) if values else None
