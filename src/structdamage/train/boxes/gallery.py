"""A few photos with their labels and with a detector's boxes, for its card."""

import cv2
from PIL import Image

from structdamage.imaging.overlay import contact_sheet, fit_square
from structdamage.inference.box_photos import captioned
from structdamage.inference.boxes import reported
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS
from structdamage.train.boxes.rows import BoxExample
from structdamage.train.boxes.scoring import detect
from structdamage.train.squares import SquareCache

_SIDE_PX = 480


def draw(predictor: Predictor, cache: SquareCache, examples: list[BoxExample]) -> Image.Image:
    classes = predictor.info.classes
    rows = []
    found = detect(predictor, cache, examples)
    for example, square, own in zip(examples, cache.read(examples), found):
        pixels = cv2.resize(square, (example.width, example.height))
        truth = [box for box in example.truth(classes) if not box.is_crowd]
        boxes = {
            "label": [(xywh, IDS[classes[number]], classes[number]) for number, xywh, _ in truth],
            "model": captioned(reported(own, predictor.info)),
        }
        rows.append([(fit_square(pixels, _SIDE_PX, boxes=boxes[name]), name) for name in boxes])
    return contact_sheet(rows, _SIDE_PX)
