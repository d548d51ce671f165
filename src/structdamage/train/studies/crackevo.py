"""CrackEvo's protocol: cross-validation by specimen, with and without auxiliary training data."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import cast

import numpy as np

from structdamage.dataset.source import DEFAULT_CONFIG
from structdamage.errors import UserError
from structdamage.inference.tables import Table
from structdamage.metrics.plots import plot_pairs
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.hardware import processes
from structdamage.models.headline import why_no_headline
from structdamage.storage import digest
from structdamage.train.examples import Example
from structdamage.train.masks.batches import AUXILIARY_SHARE
from structdamage.train.masks.rows import MaskExample
from structdamage.train.masks.scoring import count_pictures
from structdamage.train.run import run
from structdamage.train.selection import Selection, keep_apart
from structdamage.train.studies.baselines import NOTE, Study, Tables
from structdamage.train.studies.sequence_scores import (
    ScoredFrame,
    area_curves,
    curve_agreement,
    early_and_late,
    pooled_scores,
    sequences,
)
from structdamage.train.tasks.segment import TASK as SEGMENT

FOLDS = 5
_MODEL = "unet-resnet34"
_SHRUNK_SIDES_PX = (1536, 1024, 768)
_VALIDATION_DIVISOR = 8  # one in so many of a fold's other specimens validates
Fold = list[ScoredFrame]  # the test frames of one model


def tables(study: Study) -> Tables:
    specimens = study.select(SEGMENT, classes=["crack"], masks_alone=True)
    auxiliary = _auxiliary_examples(study, specimens)
    variants: dict[str, list[Example]] = {}
    if auxiliary:
        variants["with auxiliary data"] = auxiliary
    variants["own data only"] = []

    folds = fold_selections(specimens)
    results: dict[str, list[Fold]] = {}
    steps = Counter[str]()
    for name, extra in variants.items():
        results[name] = []
        for number, fold in enumerate(folds):
            out = study.out / name.replace(" ", "-") / f"fold-{number}"
            selection = _with_extra(fold, extra)
            checkpoint = _train(study, selection, out=out)
            results[name].append(_test(checkpoint, selection))
            steps[name] += checkpoint.info.planned_steps

    comparison = [
        {
            "model": name,
            "steps": round(steps[name] / FOLDS),
            "share of own crops": 1 - AUXILIARY_SHARE if variants[name] else 1.0,
            **_over_folds(scored),
        }
        for name, scored in results.items()
    ]
    tables: Tables = {"5-fold cross-validation by specimen": comparison}
    first_variant = next(iter(results.values()))
    tables |= _breakdowns(first_variant)
    if processes().is_main_process:
        curves = area_curves(list(chain.from_iterable(first_variant)))
        plot_pairs(curves, x_name="frame", y_name="area_px", path=study.out / "growth-curves.png")
    if specimens.test:
        tables |= _single_split(study, specimens, auxiliary)
    return tables


def fold_selections(specimens: Selection) -> list[Selection]:
    """Each specimen is tested in one of them, whatever its split, but for rows in the buffer."""
    examples = [*specimens.train, *specimens.validation, *specimens.test]
    fold_of = _folds_by_specimen(examples)

    def examples_of(groups: set[str]) -> list[Example]:
        return [example for example in examples if example.group in groups]

    selections = []
    for fold in range(FOLDS):
        tested = {group for group in fold_of if fold_of[group] == fold}
        others = sorted(fold_of.keys() - tested, key=digest)
        validating = max(1, len(others) // _VALIDATION_DIVISOR)
        selection = replace(
            specimens,
            train=examples_of(set(others[validating:])),
            validation=examples_of(set(others[:validating])),
            test=examples_of(tested),
        )
        selections.append(selection)
    return selections


def _folds_by_specimen(examples: list[Example]) -> dict[str, int]:
    """The fold of each group, with every family spread over the folds."""
    families = {example.group: _family(example) for example in examples}
    order = sorted(families, key=lambda group: (families[group], digest(group)))
    if len(order) < FOLDS:
        raise UserError(
            f"{FOLDS}-fold cross-validation needs {FOLDS} labelled specimens, not {len(order)}."
        )
    return {group: position % FOLDS for position, group in enumerate(order)}


def _auxiliary_examples(study: Study, specimens: Selection) -> list[Example]:
    """The default config's training masks, unless the specimens are from there themselves."""
    if DEFAULT_CONFIG in specimens.configs:
        return []
    shards = study.dataset.info.configs().get(DEFAULT_CONFIG, [])
    allowed = [
        shard for shard in shards if shard.split == "train" and shard.terms.allows(study.use)
    ]
    target = specimens.target
    examples = target.usable(target.read(study.dataset, allowed), specimens.classes)
    for example in examples:
        example.is_auxiliary = True
    return examples


def _with_extra(specimens: Selection, extra: list[Example]) -> Selection:
    """With more rows to train on, and without any that give the test away."""
    selection = replace(
        specimens, train=[*specimens.train, *extra], dropped=specimens.dropped.copy()
    )
    keep_apart(selection, by_relatives=True)
    return selection


def _train(study: Study, selection: Selection, *, out: Path) -> Checkpoint:
    run(study.plan(SEGMENT, study.first_model or _MODEL), selection, out=out)
    return Checkpoint(out)


def _test(checkpoint: Checkpoint, selection: Selection, longest_px: int | None = None) -> Fold:
    examples = cast(list[MaskExample], selection.test)
    cache = SEGMENT.cache(selection.dataset, examples, checkpoint.info)
    counted = count_pictures(SEGMENT.predictor(checkpoint), cache, examples, longest_px=longest_px)
    return [ScoredFrame(example, picture.counts) for example, picture in zip(examples, counted)]


def _breakdowns(folds: list[Fold]) -> Tables:
    frames = list(chain.from_iterable(folds))
    by_family: Table = []
    growth_curves: Table = []
    for family in sorted({_family(frame.example) for frame in frames}):
        family_folds = [_of_family(fold, family) for fold in folds]
        by_family.append({"family": family, **_over_folds(family_folds)})
        growth_curves.append({"family": family, **curve_agreement(_of_family(frames, family))})
    return {
        "By family": by_family,
        "Early and late frames": early_and_late(frames),
        "Growth curves": growth_curves,
    }


def _single_split(study: Study, specimens: Selection, auxiliary: list[Example]) -> Tables:
    """One model on the dataset's own split, tested on whole and on shrunk frames."""
    selection = _with_extra(specimens, auxiliary)
    checkpoint = _train(study, selection, out=study.out / "single-split")
    frames = _test(checkpoint, selection)
    if not _shows_a_crack(frames):
        return {"Single split": [{"frames": len(frames), NOTE: why_no_headline(["crack"])}]}
    scores = pooled_scores(frames)
    return {
        "Single split": [{**scores, "frames": len(frames), "sequences": len(sequences(frames))}],
        "Image scale": _scales(checkpoint, selection, frames),
    }


def _scales(checkpoint: Checkpoint, selection: Selection, whole: Fold) -> Table:
    """By family, whose cracks differ in width; and only the sides that shrink its frames."""
    table: Table = []
    for family in sorted({_family(frame.example) for frame in whole}):
        own = _of_family(whole, family)
        if not _shows_a_crack(own):
            continue
        examples = [frame.example for frame in own]
        longest_px = max(max(example.width, example.height) for example in examples)
        by_side = {f"original, {longest_px}": own}
        for side_px in shrunk_sides(longest_px):
            by_side[str(side_px)] = _test(checkpoint, replace(selection, test=examples), side_px)
        for side, frames in by_side.items():
            score = pooled_scores(frames)["tolerant_f1"]
            table.append({"family": family, "longest side": side, "tolerant_f1": score})
    return table


def shrunk_sides(longest_px: int) -> list[int]:
    """The paper's, or for frames that are smaller than all of those, three quarters and a half."""
    sides = [side_px for side_px in _SHRUNK_SIDES_PX if side_px < longest_px]
    return sides or [longest_px * 3 // 4, longest_px // 2]


def _family(example: Example) -> str:
    return example.family or ""


def _of_family(frames: list[ScoredFrame], family: str) -> list[ScoredFrame]:
    return [frame for frame in frames if _family(frame.example) == family]


def _shows_a_crack(frames: list[ScoredFrame]) -> bool:
    return any(frame.counts.tolerant.true_px for frame in frames)


def _over_folds(folds: list[Fold]) -> dict[str, str]:
    """Each score's mean and standard deviation, over the folds whose frames show a crack."""
    scores_by_fold = [pooled_scores(fold) for fold in folds if _shows_a_crack(fold)]
    if not scores_by_fold:
        return {NOTE: why_no_headline(["crack"])}
    cells = {}
    for name in scores_by_fold[0]:
        values = [scores[name] for scores in scores_by_fold]
        deviation = np.std(values, ddof=1) if len(values) > 1 else 0.0
        cells[name] = f"{np.mean(values):.3f} ± {deviation:.3f}"
    unscored = sum(1 for fold in folds if fold and not _shows_a_crack(fold))
    if unscored:
        cells[NOTE] = f"Without {unscored} of the folds, whose test frames lack crack."
    return cells
