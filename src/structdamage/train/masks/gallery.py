"""A few photos beside their labels and a segmenter's masks, for its card."""

from PIL import Image

from structdamage.imaging.overlay import contact_sheet, fit_square
from structdamage.inference.masks import predict_mask, taxonomy_ids
from structdamage.models.network import Predictor
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import MaskExample

_SIDE_PX = 320


def draw(predictor: Predictor, cache: MaskCache, examples: list[MaskExample]) -> Image.Image:
    rows = []
    for example in examples:
        pixels, truth = cache.whole(example)
        masks = {
            "photo": None,
            "label": taxonomy_ids(predictor.info.classes)[truth],
            "model": predict_mask(predictor, pixels),
        }
        rows.append([(fit_square(pixels, _SIDE_PX, mask), name) for name, mask in masks.items()])
    return contact_sheet(rows, _SIDE_PX)
