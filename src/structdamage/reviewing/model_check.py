"""Doubt the labels, masks and boxes with which the user's model disagrees.

Whatever a model says of places becomes evidence on a grid.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.extras import needing_extra
from structdamage.models.checkpoint import WEIGHTS, Checkpoint
from structdamage.progress import track
from structdamage.reviewing.classes import questions
from structdamage.reviewing.classes.verdict import doubts_about
from structdamage.reviewing.doubts import Doubt, Kind
from structdamage.reviewing.drawings.check import Measure, Measured, check_drawings, drawings_in
from structdamage.reviewing.drawings.kinds import BOXES, MASKS, DrawingKind
from structdamage.reviewing.memo import Memo
from structdamage.reviewing.rows import Row, by_source
from structdamage.storage import code_digest, digest, file_sha256
from structdamage.taxonomy import UNDAMAGED

if TYPE_CHECKING:
    from structdamage.reviewing.model_answers import LoadedModel

_QUESTIONS = {
    "damaged": questions.whether_damaged,
    "surface": questions.which_surface,
    "source-label": questions.which_source_label,
}
_MASK_TARGET = "mask"
_BOX_TARGET = "box"
_SUREST = 1e-4  # no probability is taken to be nearer to 0 or 1
_STRIKING_CELLS = 12  # whose evidence is a segmenter's answer for a whole picture


class ModelCheck:
    """The model is loaded only if there are rows that it has not answered before."""

    def __init__(self, checkpoint: Checkpoint, dataset: Dataset) -> None:
        info = checkpoint.info
        if info.target not in (*_QUESTIONS, _MASK_TARGET, _BOX_TARGET):
            raise UserError(
                f"{checkpoint.name} cannot check labels. Name a classifier, segmenter or detector."
            )
        self._checkpoint = checkpoint
        self._dataset = dataset
        self._is_segmenter = info.target == _MASK_TARGET
        code = code_digest("reviewing/model_answers.py", "inference")
        self._method = digest(file_sha256(checkpoint.file(WEIGHTS)), info, code)

    def doubts(self, rows: Sequence[Row]) -> Iterator[Doubt]:
        """One for each label that the model can judge, however slight."""
        target = self._checkpoint.info.target
        if self._is_segmenter:
            yield from self._about_drawings(rows, MASKS)
            yield from self._about_drawings(rows, BOXES)
            for own in by_source(row for row in rows if not row.has_drawing).values():
                yield from self._about(questions.whether_damaged(own))
        elif target == _BOX_TARGET:
            yield from self._about_drawings(rows, BOXES)
        elif target == "damaged":
            yield from self._about_drawings(rows, BOXES)
            for own in by_source(rows).values():
                yield from self._about(questions.whether_damaged(own))
        else:
            question = _QUESTIONS[target](rows)
            yield from self._about(question.within(self._checkpoint.info.trained_classes))

    @cached_property
    def _model(self) -> "LoadedModel":
        with needing_extra("train"):
            from structdamage.reviewing.model_answers import LoadedModel

        return LoadedModel(self._checkpoint, self._dataset)

    def _about(self, question: questions.Question) -> Iterator[Doubt]:
        if not question.rows or len(question.options) < 2:
            return
        answers: dict[str, dict[str, float]] = {}
        for source, own in by_source(question.rows).items():
            memo = Memo(dict[str, float], "answers", source, self._method)
            answers |= memo.complete({row.picture_key: row for row in own}, self._probabilities)
        probabilities = [
            [answers[row.picture_key].get(option, 0) for option in question.options]
            for row in question.rows
        ]
        log_odds = logit(np.clip(probabilities, _SUREST, 1 - _SUREST))
        yield from doubts_about(question, log_odds, Kind.MODEL)

    def _probabilities(self, rows: list[Row]) -> Iterator[tuple[str, dict[str, float]]]:
        description = f"Predicting {rows[0].source}"
        if not self._is_segmenter:
            for files, answer in track(self._model.answers(rows), description, len(rows)):
                yield files.row.picture_key, answer.probabilities
            return
        for files, evidence in track(
            self._model.evidence_from_pixels(rows), description, len(rows)
        ):
            chance = float(np.sort(evidence, axis=None)[-_STRIKING_CELLS:].mean())
            yield files.row.picture_key, {questions.DAMAGED: chance, UNDAMAGED: 1 - chance}

    def _about_drawings(self, rows: Sequence[Row], kind: DrawingKind) -> Iterator[Doubt]:
        def look(new_rows: list[Row], measure: Measure) -> Iterator[tuple[str, Measured]]:
            model = self._model
            by_target = {
                _MASK_TARGET: model.evidence_from_pixels,
                _BOX_TARGET: model.evidence_from_boxes,
            }
            find = by_target.get(self._checkpoint.info.target, model.evidence_from_windows)
            return (measure(files, evidence) for files, evidence in find(new_rows))

        for drawings in drawings_in(rows, kind):
            yield from check_drawings(
                self._dataset, drawings, look=look, method=self._method, kind=Kind.MODEL
            )
