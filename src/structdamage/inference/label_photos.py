"""A class and its probabilities for each photo."""

from typing import Any

from structdamage.inference.answers import Answer, classified
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.models.network import Predictor


def label_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    pictures = request.pictures(squashed_to_px=predictor.info.image_size)
    return Findings(photos=[_photo_line(answer) for answer in classified(predictor, pictures)])


def _photo_line(answer: Answer) -> dict[str, Any]:
    label, probability = answer.likeliest()
    line = {"file": answer.name, "label": label, "probability": probability}
    for name, probability in answer.probabilities.items():
        line[f"p_{name}"] = probability
    return line
