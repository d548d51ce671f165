"""CrackEvo's protocol: cross-validation by specimen, and how well growth curves follow the labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from structdamage.errors import UserError
from structdamage.metrics.mask_scores import MaskCounts, precision_recall_f1, summarise
from structdamage.models import architectures as models
from structdamage.models.checkpoint import Checkpoint
from structdamage.storage import digest
from structdamage.train.evaluation import job_for
from structdamage.train.run import run
from structdamage.train.selection import Example, Selection, keep_apart
from structdamage.train.tasks.segment import Segment

FOLDS, SCALES = 5, (None, 1536, 1024, 768)
_SCORES = ("iou", "f1", "tolerant_f1", "cldice")
Scored = list[tuple[Example, MaskCounts]]
Table = list[dict[str, Any]]


def folds_by_specimen(examples: list[Example]) -> dict[str, int]:
    """The fold of each group, with every family spread over the folds."""
    families = {example.group: example.family or "" for example in examples}
    order = sorted(families, key=lambda group: (families[group], digest(group)))
    if len(order) < FOLDS:
        raise UserError(
            f"{FOLDS}-fold cross-validation needs {FOLDS} labelled specimens, not {len(order)}."
        )
    return {group: position % FOLDS for position, group in enumerate(order)}


def crackevo_tables(
    own: Selection, auxiliary: list[Example], recipe: dict[str, Any], out: Path
) -> dict[str, Table]:
    examples = [*own.train, *own.validation, *own.test]
    fold_of = folds_by_specimen(examples)
    variants = {"with auxiliary data": auxiliary} if auxiliary else {}
    variants["own data only"] = []
    results: dict[str, list[Scored]] = {}
    for name, extra in variants.items():
        results[name] = []
        for fold in range(FOLDS):
            rest = sorted(
                {group for group, number in fold_of.items() if number != fold}, key=digest
            )
            checking = set(rest[: max(1, len(rest) // 8)])
            selection = replace(
                own,
                train=[e for e in examples if fold_of[e.group] != fold and e.group not in checking],
                validation=[e for e in examples if e.group in checking],
                test=[e for e in examples if fold_of[e.group] == fold],
            )
            results[name] += _trained(
                selection, extra, recipe, out / name.replace(" ", "-") / f"fold-{fold}"
            )
    best = next(iter(results.values()))
    frames = [pair for fold in best for pair in fold]
    families = sorted({example.family or "" for example in examples})
    tables = {
        "5-fold cross-validation by specimen": [
            {"model": n} | _over_folds(folds) for n, folds in results.items()
        ],
        "By family": [
            {"family": f} | _over_folds([_of(fold, f) for fold in best]) for f in families
        ],
        "Early and late frames": early_and_late(frames),
        "Growth curves": [
            {"family": family} | curve_agreement(_of(frames, family)) for family in families
        ],
    }
    if own.test:
        scaled = _trained(own, auxiliary, recipe, out / "single-split", SCALES)
        sizes = {"frames": len(own.test), "sequences": len(_sequences(scaled[0]))}
        tables["Single split"] = [_pooled(scaled[0]) | sizes]
        tables["Image scale"] = [
            {"longest side": str(side or "original"), "tolerant_f1": _pooled(scored)["tolerant_f1"]}
            for side, scored in zip(SCALES, scaled)
        ]
    return tables


def _trained(
    own: Selection,
    extra: list[Example],
    recipe: dict[str, Any],
    out: Path,
    scales: Sequence[int | None] = (None,),
) -> list[Scored]:
    selection = replace(
        own, train=[*own.train, *extra], validation=list(own.validation), dropped=own.dropped.copy()
    )
    keep_apart(selection, by_group=True)
    job = job_for(run(selection, recipe, out), own.dataset, own.test)
    assert isinstance(job, Segment)
    module = models.load(Checkpoint(out))
    return [list(zip(own.test, job.count(module, own.test, side))) for side in scales]


def _of(scored: Scored, family: str) -> Scored:
    return [pair for pair in scored if (pair[0].family or "") == family]


def _sequences(scored: Scored) -> list[list[MaskCounts]]:
    sequences = defaultdict(list)
    for example, counts in sorted(scored, key=lambda pair: pair[0].frame or 0):
        sequences[example.sequence or example.group].append(counts)
    return list(sequences.values())


def _pooled(scored: Scored) -> dict[str, float]:
    scores = summarise([counts for _, counts in scored])
    ious = [
        iou for sequence in _sequences(scored) if (iou := summarise(sequence)["iou"]) is not None
    ]
    return {key: scores[key] or 0.0 for key in _SCORES} | {
        "sequence_mean_iou": float(np.mean(ious or 0))
    }


def _over_folds(folds: list[Scored]) -> dict[str, str]:
    scores = [_pooled(fold) for fold in folds if fold]
    columns = {key: [fold[key] for fold in scores] for key in scores[0]}
    return {
        key: f"{np.mean(v):.3f} ± {np.std(v, ddof=len(v) > 1):.3f}" for key, v in columns.items()
    }


def early_and_late(scored: Scored) -> Table:
    """Early is below half the sequence's largest labelled area. Scores are means over frames."""
    stages = defaultdict(list)
    for sequence in _sequences(scored):
        largest = max(counts.tolerant[3] for counts in sequence)
        for counts in filter(lambda counts: any(counts.tolerant), sequence):
            stage = "early" if counts.tolerant[3] < largest / 2 else "late"
            stages[stage].append(precision_recall_f1(counts.tolerant))
    keys = ("tolerant_precision", "tolerant_recall", "tolerant_f1")
    return [
        {"stage": stage, "frames": len(own)} | dict(zip(keys, np.mean(own, axis=0).tolist()))
        for stage, own in sorted(stages.items())
    ]


def curve_agreement(scored: Scored) -> dict[str, Any]:
    """Medians over the sequences whose labelled area changes. Curves run from 0 to 1."""
    correlations, differences = [], []
    for sequence in _sequences(scored):
        predicted, truth = (
            np.array([counts.tolerant[at] for counts in sequence], float) for at in (1, 3)
        )
        if truth[-1] != truth[0]:
            correlations.append(spearmanr(predicted, truth).statistic if np.ptp(predicted) else 0.0)
            ours, theirs = ((c - c[0]) / (c[-1] - c[0] or np.inf) for c in (predicted, truth))
            differences.append(np.abs(ours - theirs).mean())
    medians = [
        float(np.median(values)) if values else None for values in (correlations, differences)
    ]
    return {
        "tests": len(differences),
        "rank_correlation": medians[0],
        "growth_curve_difference": medians[1],
    }
