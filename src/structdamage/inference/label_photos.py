"""A class and its probabilities for each photo."""

from itertools import islice
from typing import Any

import numpy as np
import torch
from PIL import Image

from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.models.network import Predictor
from structdamage.models.squash import squashed

_BATCH_SIZE = 16


def label_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    info = predictor.info
    # Squashed as they come, so that only one photo at a time is held at full size.
    named_squares = (
        (photo.path, squashed(Image.fromarray(pixels), info.image_size))
        for photo, pixels in request.decoded()
    )
    findings = Findings()
    while batch := list(islice(named_squares, _BATCH_SIZE)):
        paths, squares = zip(*batch)
        logits = predictor.logits(torch.from_numpy(np.stack(squares)))
        for path, probabilities in zip(paths, logits.softmax(dim=1).tolist()):
            findings.photos.append(_photo_line(path, info.classes, probabilities))
    return findings


def _photo_line(path: str, classes: list[str], probabilities: list[float]) -> dict[str, Any]:
    line = {
        "file": path,
        "label": classes[int(np.argmax(probabilities))],
        "probability": max(probabilities),
    }
    for name, probability in zip(classes, probabilities):
        line[f"p_{name}"] = probability
    return line
