"""Masks as a segmenter is given them."""

from structdamage.taxonomy import IDS
from structdamage.train.masks.cache import class_numbers


def test_mask_values_become_outputs():
    names = ["background", "crack", "longitudinal_crack", "transverse_crack", "pothole", "other"]
    ids = [*(IDS[name] for name in names), 255]
    assert class_numbers(["crack"])[ids].tolist() == [0, 1, 1, 1, 0, 255, 255]
    assert class_numbers(["pothole", "longitudinal_crack"])[ids].tolist() == [
        0,
        255,
        2,
        0,
        1,
        255,
        255,
    ]
