"""Move, clip and paint boxes and polygons."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from structdamage.builders.sample import Shape
from structdamage.errors import BadInput
from structdamage.imaging.turns import Size, move_points

Corners = tuple[float, float, float, float]


def move_flat(flat: Iterable[float], size: Size, turn: int, new_size: Size) -> list[float]:
    """`move_points` for a list x, y, x, y, ..."""
    if not turn and size == new_size:
        return list(flat)
    return move_points(np.reshape(list(flat), (-1, 2)), size, turn, new_size).ravel().tolist()


def bounds(flat: list[float]) -> Corners:
    return min(flat[::2]), min(flat[1::2]), max(flat[::2]), max(flat[1::2])


def clip_corners(corners: Corners, size: Size) -> Corners:
    left, top, right, bottom = corners
    return max(left, 0), max(top, 0), min(right, size[0]), min(bottom, size[1])


def as_bbox(corners: Corners) -> Corners:
    left, top, right, bottom = corners
    return round(left, 3), round(top, 3), round(right - left, 3), round(bottom - top, 3)


def clip_polygon(flat: list[float], size: Size) -> list[float]:
    """The part inside the picture (Sutherland-Hodgman); empty when there is none."""
    if clip_corners(corners := bounds(flat), size) == corners:
        return flat
    points = np.reshape(flat, (-1, 2))
    for axis, edge, inward in ((0, 0, 1), (1, 0, 1), (0, size[0], -1), (1, size[1], -1)):
        depth, kept = (points[:, axis] - edge) * inward, []
        for index, point in enumerate(points):
            if (depth[index - 1] < 0) != (depth[index] < 0):
                share = depth[index] / (depth[index] - depth[index - 1])
                kept.append(point + share * (points[index - 1] - point))
            if depth[index] >= 0:
                kept.append(point)
        if len(kept) < 3:
            return []
        points = np.array(kept)
    return points.clip(0, size).round(3).ravel().tolist()


def polygon_area(flat: list[float]) -> float:
    x, y = np.reshape(flat, (-1, 2)).T
    return abs(float(x[:-1] @ y[1:] - y[:-1] @ x[1:] + x[-1] * y[0] - y[-1] * x[0])) / 2


def paint(layers: list[tuple[int, list[Shape]]], size: Size, raster: str) -> np.ndarray:
    """An index mask, later layers on top, with the edge rule of the format's own tools."""
    canvas = Image.new("L", size)
    pen = ImageDraw.Draw(canvas)
    for value, shapes in layers:
        for shape in shapes:
            if shape.rle:
                _paste_runs(canvas, value, shape.rle, (0, 0))
            for ring in shape.polygons:
                if raster == "coco":
                    _fill_as_coco(canvas, value, ring)
                else:
                    pen.polygon(ring, fill=value, outline=value)
            if shape.line:
                pen.line(shape.line * (2 if len(shape.line) == 2 else 1), fill=value)
            if shape.box and not (shape.rle or shape.polygons or shape.line):
                pen.rectangle(shape.box, fill=value)
    return np.asarray(canvas)


def _fill_as_coco(canvas: Image.Image, value: int, ring: list[float]) -> None:
    from pycocotools import mask as coco_mask

    # Only the polygon's own rectangle is decoded, not the whole photo.
    left, top, right, bottom = map(int, clip_corners(bounds(ring), canvas.size))
    if right >= left and bottom >= top:
        shifted = (np.reshape(ring, (-1, 2)) - (left, top)).ravel().tolist()
        runs = coco_mask.frPyObjects([shifted], bottom - top + 2, right - left + 2)[0]
        _paste_runs(canvas, value, runs, (left, top))


def _paste_runs(canvas: Image.Image, value: int, rle: dict[str, Any], corner: Size) -> None:
    canvas.paste(value, corner, Image.fromarray(decode_runs(rle).astype(bool)))


def decode_runs(rle: dict[str, Any]) -> np.ndarray:
    from pycocotools import mask as coco_mask

    try:
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return coco_mask.decode(rle)
    except ValueError as error:
        raise BadInput("bad-annotation", "a run-length mask overruns its size") from error
