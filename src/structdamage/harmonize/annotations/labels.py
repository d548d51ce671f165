"""From a source's annotations to the taxonomy, in the upright frame of the picture."""

import re
from collections import defaultdict
from collections.abc import Iterable

import cv2
import numpy as np

from structdamage.builders.sample import Annotation, Note, Shape
from structdamage.builders.vocabulary import LabelMap
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.harmonize.annotations import geometry
from structdamage.harmonize.records import Box, Labels
from structdamage.imaging.decode import Luma
from structdamage.imaging.encode import encode_png
from structdamage.imaging.turns import Size, turn_pixels
from structdamage.taxonomy import (
    BACKGROUND,
    CLASSES,
    IDS,
    IGNORE,
    IGNORED,
    OTHER,
    SURFACES,
    UNDAMAGED,
)

_SAME_BOX_PX = 1.5


class Harmonizer:
    """Collects the annotations of one image. Any that is broken raises `BadInput`."""

    def __init__(self, source: Source, label_map: LabelMap, luma: Luma) -> None:
        self._source, self._map, self._luma = source, label_map, luma
        self.repairs: list[str] = []
        self.mask: np.ndarray | None = None
        self._labels = Labels()
        self._tagged: set[int] = set()
        self._drawn: set[int] = set()
        self._in_mask: set[int] = set()
        self._names: dict[str, None] = {}
        self._unmapped: dict[str, None] = {}
        self._called_undamaged = self._is_painted = False

    def read(self, path: str, notes: list[Note]) -> Labels:
        for pattern, fault in self._source.bad_annotations.items():
            if re.search(pattern, path):
                raise BadInput("known-bad-annotation", fault)
        for note in notes:
            try:
                self._add(note.load())
            except BadInput as problem:
                raise BadInput(problem.code, f"{note.name}: {problem.detail}") from problem
        labels, present = self._labels, self._tagged | self._drawn | self._in_mask
        was_searched = labels.boxes is not None or self.mask is not None
        # An ignored object may be damage; ignored pixels matter only when they are all there is.
        is_open = IGNORE in self._drawn or self._in_mask == {IGNORE}
        labels.types = tuple(sorted(present - {BACKGROUND, IGNORE}))
        labels.damaged = verdict(
            labels.types, (was_searched and not is_open) or self._called_undamaged
        )
        labels.has_class = self._called_undamaged or verdict(self._tagged - {IGNORE}, False) is True
        labels.source_labels, labels.unmapped = tuple(self._names), tuple(self._unmapped)
        if self.mask is not None:
            labels.mask, labels.mask_style = encode_png(self.mask), self._source.mask_style
            labels.mask_classes = tuple(sorted(self._in_mask - {BACKGROUND, IGNORE}))
        return labels

    def _add(self, annotation: Annotation) -> None:
        self.repairs += annotation.repairs
        for tag in annotation.tags:
            target, self._names[tag] = self._map.get(tag), None
            if target in SURFACES:
                self._labels.surface = SURFACES.index(str(target))
            elif target is None:  # it may be a place or a date as well as a class
                self._unmapped[tag] = None
            else:
                self._tagged.add(self._class_of(tag))
                self._called_undamaged |= target in (UNDAMAGED, "background")
        if annotation.looked_for is not None:
            self._labels.annotated_for = classes_named(annotation.looked_for, self._map)
        if annotation.shapes is None and annotation.mask is None:
            return
        size, turn = self._frame(annotation)
        if annotation.mask is not None:
            table = np.zeros(256, np.uint8)
            for number, label in annotation.mask_labels.items():
                if label in ("background", IGNORED):
                    table[number] = IGNORE if label == IGNORED else BACKGROUND
                elif len(annotation.mask_labels) != 2 or (annotation.mask == number).any():
                    table[number] = self._class_of(label)
            self._add_mask(
                cv2.LUT(annotation.mask, table), turn, table[list(annotation.mask_labels)]
            )
        if annotation.shapes is not None:
            self._add_shapes(annotation, annotation.shapes, size, turn)

    def _class_of(self, label: str) -> int:
        target = self._map.get(label)
        if target not in ("background", IGNORED) or not label.isdigit():
            self._names[label] = None
        if target in (UNDAMAGED, IGNORED):
            return IGNORE if target == IGNORED else BACKGROUND
        if target not in IDS:
            self._unmapped[label] = None
        return IDS.get(str(target), OTHER)

    def _frame(self, annotation: Annotation) -> tuple[Size, int]:
        """The size of the picture that was annotated, and the turn that makes it upright."""
        luma = self._luma
        frames = [(luma.size_wh, 0), (luma.stored_size_wh, luma.turn)]
        if self._source.annotation_frame == "stored":
            frames.reverse()
        if (stated := annotation.size_wh) is None:
            return frames[0]
        for size, turn in frames:
            if size == stated:
                return size, turn
        fix = "correct it"
        for (width, height), turn in frames:
            if (
                abs(stated[0] * height - stated[1] * width) <= max(width, height)
                and min(stated) > 0
            ):
                if self._source.rescale_annotations:
                    self.repairs.append("annotation-rescaled")
                    return stated, turn
                fix = "if the picture was resized later, set rescale_annotations = true"
        sizes = "{}x{}, but the picture is {}x{}".format(*stated, *luma.size_wh)
        raise BadInput("size-mismatch", f"it was drawn on {sizes}; {fix}")

    def _add_mask(self, mask: np.ndarray, turn: int, values: Iterable[int]) -> None:
        mask = fit_mask(mask, turn, self._luma.size_wh)
        if self.mask is not None and not np.array_equal(self.mask, mask):
            raise BadInput(
                "ambiguous-annotation", "the image has a second, different mask; keep one"
            )
        self.mask = mask
        self._in_mask.update(map(int, values))

    def _add_shapes(
        self, annotation: Annotation, shapes: list[Shape], size: Size, turn: int
    ) -> None:
        boxes = self._labels.boxes = self._labels.boxes or []
        earlier, layers = list(boxes), defaultdict(list)
        for shape in shapes:
            shape = _in_pixels(shape, size) if annotation.relative else shape
            if (box := self._box(shape, size, turn)) is None:
                self.repairs.append("empty-shape-dropped")
                continue
            box.category = self._class_of(shape.label)
            self._drawn.add(box.category)
            layers[box.category].append((box.area, shape))
            if box.category not in (BACKGROUND, IGNORE) and not any(
                _is_same(box, b) for b in earlier
            ):
                boxes.append(box)
        if shapes and not layers:
            raise BadInput("bad-annotation", "none of its shapes covers any of the picture")
        if annotation.raster and (self.mask is None or self._is_painted):
            # One value a pixel: small classes go on top, so that a crack is not painted over.
            order = sorted(layers, key=lambda value: (-sum(a for a, _ in layers[value]), value))
            stack = [(value, [shape for _, shape in layers[value]]) for value in order]
            mask = fit_mask(
                geometry.paint(stack, size, annotation.raster), turn, self._luma.size_wh
            )
            self.mask = mask if self.mask is None else np.where(self.mask, self.mask, mask)
            self._in_mask.update([BACKGROUND, *order])
            self._is_painted = True

    def _box(self, shape: Shape, size: Size, turn: int) -> Box | None:
        outline, area = [value for ring in shape.polygons for value in ring], 0.0
        if shape.line:
            left, top, right, bottom = geometry.bounds(shape.line)
            outline += [left, top, right + 1, bottom + 1]
        if shape.rle:
            if tuple(shape.rle["size"]) != size[::-1]:
                raise BadInput("size-mismatch", "a run-length mask is not of the picture's size")
            pixels = np.ascontiguousarray(geometry.decode_runs(shape.rle))
            x, y, width, height = cv2.boundingRect(pixels)
            outline, area = [x, y, x + width, y + height], float(cv2.countNonZero(pixels))
        corners = (
            shape.box if shape.box and (any(shape.box) or not outline) else geometry.bounds(outline)
        )
        if corners[2] < corners[0] or corners[3] < corners[1]:
            # Swapping them would give a plausible wrong box: they may be a width and a height.
            raise BadInput("bad-annotation", f"a box ends before it starts, {corners}; correct it")
        upright = self._luma.size_wh
        corners = geometry.bounds(geometry.move_flat(corners, size, turn, upright))
        bbox = geometry.as_bbox(clipped := geometry.clip_corners(corners, upright))
        if bbox[2] <= 0 or bbox[3] <= 0:
            return None
        if max(abs(a - b) for a, b in zip(corners, clipped)) > 0.01:
            self.repairs.append("box-clipped")
        moved = (geometry.move_flat(ring, size, turn, upright) for ring in shape.polygons)
        rings = list(filter(None, (geometry.clip_polygon(ring, upright) for ring in moved)))
        area = area * upright[0] * upright[1] / (size[0] * size[1]) or sum(
            map(geometry.polygon_area, rings)
        )
        return Box(bbox, area or bbox[2] * bbox[3], OTHER, shape.label, rings)


def verdict(types: Iterable[int], absence_counts: bool) -> bool | None:
    """`damaged`, given the classes present and whether damage would have been marked."""
    answers = {CLASSES[class_id].is_damage for class_id in types}
    if True in answers:
        return True
    return False if absence_counts and None not in answers else None


def classes_named(labels: Iterable[str], label_map: LabelMap) -> tuple[int, ...]:
    ids = {IDS.get(label_map.get(label) or "", BACKGROUND) for label in labels}
    return tuple(sorted(ids - {BACKGROUND, OTHER}))


def fit_mask(mask: np.ndarray, turn: int, size: Size) -> np.ndarray:
    """Turn and resize an index mask. Shrinking keeps thin lines unbroken."""
    mask = turn_pixels(mask, turn)
    if mask.shape[::-1] == size:
        return mask
    fitted = cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)
    step = max(mask.shape[1] / size[0], mask.shape[0] / size[1])
    for value in np.unique(mask[mask != BACKGROUND]) if step > 1 else ():
        share = cv2.resize((mask == value).astype(np.float32), size, interpolation=cv2.INTER_AREA)
        fitted[(share >= 0.499 / step) & (fitted == BACKGROUND)] = value
    return fitted


def _in_pixels(shape: Shape, size: Size) -> Shape:
    def scaled(flat: Iterable[float]) -> list[float]:
        return [value * size[index % 2] for index, value in enumerate(flat)]

    if shape.box is None:
        return Shape(shape.label, polygons=[scaled(ring) for ring in shape.polygons])
    left, top, right, bottom = scaled(shape.box)
    return Shape(shape.label, (left, top, right, bottom))


def _is_same(first: Box, second: Box) -> bool:
    """The same object, from a second edition of the annotations."""
    close = all(abs(a - b) <= _SAME_BOX_PX for a, b in zip(first.bbox, second.bbox))
    return close and first.category == second.category
