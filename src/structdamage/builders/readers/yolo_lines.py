"""The lines of a YOLO label file: boxes, polygons, oriented boxes and poses."""

from statistics import fmean
from typing import Literal, NamedTuple

import msgspec

from structdamage.builders.readers.box_forms import are_fractions, corners
from structdamage.builders.readers.class_lists import Classes, class_name
from structdamage.builders.readers.numbers import coordinates
from structdamage.builders.readers.text_lines import parse_lines
from structdamage.builders.sample import Shape
from structdamage.errors import BadInput

Task = Literal["detect", "segment", "obb", "pose"]

_WRONG_FIELDS = "write a class number, then x y width height or a polygon"
_HALF_A_POINT = "its polygon ends with half a point; if the file was cut short, copy it again"


class Flavour(msgspec.Struct, frozen=True):
    """What the lines of one set of label files mean, where their numbers alone do not tell."""

    task: Task = "detect"
    keypoint_values: int = 0  # of a pose; 0 if that is not known
    has_confidences: bool = False  # a model wrote the set, with one at the end of each line
    has_tracks: bool = False  # a box may end with the number of its track
    is_traced: bool = False  # polygons run through the border pixels of a mask, as ours do


class Line(NamedTuple):
    shape: Shape  # in fractions of the picture
    has_confidence: bool


def parse(text: str, classes: Classes, flavour: Flavour) -> list[Line]:
    return parse_lines(text, lambda fields: _line(coordinates(fields), classes, flavour))


def _line(numbers: list[float], classes: Classes, flavour: Flavour) -> Line:
    class_number, *values = numbers
    if class_number < 0 or not class_number.is_integer() or len(values) < 4:
        raise BadInput("bad-annotation", _WRONG_FIELDS)
    label = class_name(int(class_number), classes)
    if flavour.task == "pose":
        return _pose(label, values, flavour)

    has_confidence = False
    if len(values) % 2:
        last = values.pop()
        has_confidence = flavour.has_confidences and 0 <= last <= 1
        is_track = flavour.has_tracks and len(values) == 4 and last.is_integer()
        if not (has_confidence or is_track):
            raise BadInput("bad-annotation", _HALF_A_POINT if len(values) > 4 else _WRONG_FIELDS)
    return Line(_shape(label, values, flavour), has_confidence)


def _pose(label: str, values: list[float], flavour: Flavour) -> Line:
    """Its box. Keypoints have no place in the dataset."""
    extra_count = len(values) - 4 - flavour.keypoint_values
    is_box_alone = len(values) == 4
    if flavour.keypoint_values and not is_box_alone and extra_count not in (0, 1):
        raise BadInput("bad-annotation", "its keypoints do not fit kpt_shape in the data.yaml")
    has_confidence = bool(flavour.keypoint_values) and extra_count == 1
    return Line(_shape(label, values[:4], flavour), has_confidence)


def _shape(label: str, fractions: list[float], flavour: Flavour) -> Shape:
    is_rotated_box = flavour.task == "obb" and len(fractions) == 8
    # The corners of a long turned box may lie far outside the picture, but not its centre.
    checked = [fmean(fractions[::2]), fmean(fractions[1::2])] if is_rotated_box else fractions
    if not are_fractions(checked):
        raise BadInput(
            "bad-annotation", "write coordinates as fractions of the picture, not pixels"
        )
    if len(fractions) == 4:
        return Shape(label, box=corners(fractions, "centre"))
    return Shape(label, polygons=[fractions], is_rotated_box=is_rotated_box)
