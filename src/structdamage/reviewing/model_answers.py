"""Run the user's model on rows. Needs the training extra."""

from collections.abc import Iterator
from itertools import tee

import cv2
import numpy as np

from structdamage.dataset.reader import Dataset
from structdamage.imaging.decode import decode_rgb
from structdamage.inference.answers import Answer, NamedPicture
from structdamage.inference.boxes import least_confidence
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.squash import decode_to_squash
from structdamage.reviewing.classes.questions import DAMAGED
from structdamage.reviewing.drawings.grid import grid_size
from structdamage.reviewing.rows import Files, Row, files_of
from structdamage.taxonomy import CLASSES, IDS
from structdamage.train.task import task_named

_WINDOWS_PER_SIDE = 4


class LoadedModel:
    def __init__(self, checkpoint: Checkpoint, dataset: Dataset) -> None:
        self._dataset = dataset
        self._task = task_named(checkpoint.info.task)
        self._predictor = self._task.predictor(checkpoint)

    def answers(self, rows: list[Row]) -> Iterator[tuple[Files, Answer]]:
        all_files, again = tee(files_of(self._dataset, rows))
        return zip(all_files, self._task.answer(self._predictor, map(self._picture, again)))

    def _picture(self, files: Files) -> NamedPicture:
        if not self._task.squashes:
            return NamedPicture(files.row.id, decode_rgb(files.image))
        return NamedPicture(
            files.row.id, *decode_to_squash(files.image, self._predictor.info.image_size)
        )

    def evidence_from_pixels(self, rows: list[Row]) -> Iterator[tuple[Files, np.ndarray]]:
        """A segmenter's probability of damage, at its highest in each cell of the row's grid."""
        for files, answer in self.answers(rows):
            assert answer.foreground is not None
            grid_wh = grid_size(files.row.size_wh)
            cell = np.ones(np.ceil(np.divide(answer.size_wh, grid_wh)).astype(int)[::-1], np.uint8)
            highest = cv2.dilate(answer.foreground, cell)
            yield files, cv2.resize(highest, grid_wh, interpolation=cv2.INTER_NEAREST_EXACT)

    def evidence_from_boxes(self, rows: list[Row]) -> Iterator[tuple[Files, np.ndarray]]:
        """The same from a detector: 0.5 for a box that it only just reports."""
        least = least_confidence(self._predictor.info)
        for files, answer in self.answers(rows):
            grid_wh = grid_size(files.row.size_wh)
            evidence = np.zeros(grid_wh[::-1], np.float32)
            scale = np.divide(grid_wh, answer.size_wh)
            for label, confidence, (x, y, width, height) in reversed(answer.boxes):
                if CLASSES[IDS[label]].is_damage:
                    left, top = (scale * (x, y)).astype(int)
                    right, bottom = np.ceil(scale * (x + width, y + height)).astype(int)
                    evidence[top:bottom, left:right] = np.interp(
                        confidence, [0, least, 1], [0, 0.5, 1]
                    )
            yield files, evidence

    def evidence_from_windows(self, rows: list[Row]) -> Iterator[tuple[Files, np.ndarray]]:
        """The same from a classifier of damage, which is asked about each part of the picture."""
        for files in files_of(self._dataset, rows):
            pixels = decode_rgb(files.image)
            windows = [
                NamedPicture(files.row.id, window if window.size else pixels)
                for band in np.array_split(pixels, _WINDOWS_PER_SIDE)
                for window in np.array_split(band, _WINDOWS_PER_SIDE, axis=1)
            ]
            answers = self._task.answer(self._predictor, windows)
            chances = np.array([answer.probabilities[DAMAGED] for answer in answers], np.float32)
            square = chances.reshape(_WINDOWS_PER_SIDE, _WINDOWS_PER_SIDE)
            yield files, cv2.resize(square, grid_size(files.row.size_wh))
