"""Run a detector on labelled examples, and score what it finds."""

from collections.abc import Sequence
from typing import Any

import torch

from structdamage.inference.boxes import Detection, detections, least_confidence, reported
from structdamage.metrics import tables
from structdamage.metrics.alarms import Report, alarm_results
from structdamage.metrics.box_scores import BoxedPicture, BoxHits, BoxScores, FoundBox
from structdamage.models.info import ModelInfo
from structdamage.models.network import Predictor
from structdamage.suspects.entries import PredictedBox, Prediction, Reason
from structdamage.taxonomy import IDS
from structdamage.train.boxes.rows import BoxExample
from structdamage.train.picture_scores import PictureScore
from structdamage.train.squares import SquareCache, answers_for


def detect(
    predictor: Predictor, cache: SquareCache, examples: Sequence[BoxExample]
) -> list[list[Detection]]:
    """For each example, without the classes that it was not annotated for."""
    info = predictor.info

    def interpret(example: BoxExample, proposals: torch.Tensor) -> list[Detection]:
        proposals[:, 4:].masked_fill_(~torch.tensor(example.known(info.classes)), -torch.inf)
        return detections(proposals, info=info, size_wh=(example.width, example.height))

    return answers_for(predictor, cache, examples, interpret)


def paired(
    examples: Sequence[BoxExample], found: Sequence[list[Detection]], classes: list[str]
) -> list[BoxedPicture]:
    return [
        BoxedPicture(
            truth=example.truth(classes),
            found=[FoundBox(classes.index(box.label), box.xywh_px, box.confidence) for box in own],
        )
        for example, own in zip(examples, found)
    ]


def results_of(
    examples: Sequence[BoxExample], found: Sequence[list[Detection]], info: ModelInfo
) -> dict[str, Any]:
    least = least_confidence(info)
    pictures = paired(examples, found, info.classes)
    scores = BoxScores(pictures, len(info.classes))
    hits = scores.by_picture(least)
    sources = [example.source for example in examples]
    reports = [
        Report(source, is_damaged=bool(picture.truth), is_reported=bool(reported(own, info)))
        for source, picture, own in zip(sources, pictures, found)
    ]
    return {
        "metrics": scores.summary(least),
        "per_class": tables.boxes_by_class(scores, info.classes, least_confidence=least),
        "per_source": tables.boxes_by_source(
            pictures, sources, class_count=len(info.classes), least_confidence=least
        ),
        **alarm_results(reports),
        "pictures": [_picture_score(each, reported(own, info)) for each, own in zip(hits, found)],
    }


def _picture_score(hits: BoxHits, boxes: list[Detection]) -> PictureScore:
    """Its F1, which is 1 where rightly nothing was found."""
    missed = hits.true - hits.right
    false = hits.predicted - hits.right
    if missed and false:
        verdict = "boxes differ"
    elif missed:
        verdict = "missed"
    elif false:
        verdict = "false alarm"
    else:
        verdict = "right"
    return PictureScore(
        score=hits.f1 if missed or false else 1.0,
        tie_break=-missed - false,
        columns={"true_boxes": hits.true, "missed_boxes": missed, "false_boxes": false},
        reason=Reason(verdict, detail=f"{missed} missed and {false} false, of {hits.true}"),
        prediction=Prediction(
            boxes=[PredictedBox(box.xywh_px, IDS[box.label], box.confidence) for box in boxes]
        ),
    )
