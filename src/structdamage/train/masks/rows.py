"""The rows that a segmenter learns from, and what each kind of them teaches."""

from collections.abc import Sequence
from enum import Enum
from itertools import compress

from structdamage.errors import UserError
from structdamage.taxonomy import CLASSES, IDS, NAMES, OTHER, is_a
from structdamage.train.examples import Target
from structdamage.train.known import AnnotatedExample, Box
from structdamage.train.selection import check_classes

# In a larger picture, "there is a crack" says too little of any one crop.
_LARGEST_TILE_PX = 512


class Lesson(Enum):
    MASK = "the class of each pixel"
    SOUND = "none of the classes is anywhere"
    BOXES = "a class is somewhere in each of its boxes, and nowhere else"
    TILE = "a class is somewhere in the picture"


class MaskExample(AnnotatedExample, kw_only=True):
    has_mask: bool
    mask_classes: list[int]

    def lesson(self, classes: Sequence[str]) -> Lesson | None:
        """None if a segmenter of these classes can learn nothing from it."""
        if self.has_mask:
            return Lesson.MASK if any(self.drawn_for(classes)) else None
        if self.boxes_of(classes):
            return Lesson.BOXES
        class_ids = [IDS[name] for name in classes]
        if any(map(self.shows, class_ids)):
            is_tile = max(self.width, self.height) <= _LARGEST_TILE_PX
            return Lesson.TILE if is_tile and not self.has_boxes else None
        return Lesson.SOUND if any(map(self.lacks, class_ids)) else None

    def drawn_for(self, classes: Sequence[str]) -> list[bool]:
        """For each class of a segmenter, whether this row's mask would show it."""
        return [any(is_a(drawn, IDS[name]) for drawn in self.mask_classes) for name in classes]

    def known(self, classes: Sequence[str]) -> list[bool]:
        """For each class of a segmenter, whether this row says anything of it."""
        if self.has_mask:
            return self.drawn_for(classes)
        return [self.lacks(IDS[name]) or self._locates(IDS[name]) for name in classes]

    def boxes_of(self, classes: Sequence[str]) -> list[Box]:
        """Of damage only: a patch or a manhole is what a segmenter of cracks must learn to pass."""
        located = [IDS[name] for name in classes if self._locates(IDS[name])]
        return [box for box in self.boxes if any(is_a(box.class_id, each) for each in located)]

    def _locates(self, class_id: int) -> bool:
        """Whether it shows the class, and no part of it lies outside the boxes, if it has any."""
        if not self.has_boxes:
            return self.shows(class_id)
        kinds = [each for each in self.damage_types if is_a(each, class_id)]
        is_all_boxed = all(each in self.box_classes for each in kinds)
        return bool(kinds) and is_all_boxed and CLASSES[class_id].is_damage is True


class Masks(Target[MaskExample]):
    name = "mask"
    views: tuple[str, ...] = ("segmentation", "damage")
    example_type = MaskExample

    def choose_classes(self, asked: list[str], examples: list[MaskExample]) -> list[str]:
        check_classes(asked, NAMES[1:])  # all but background
        if asked:
            return asked
        drawn = {class_id for each in examples if each.has_mask for class_id in each.mask_classes}
        if not drawn or any(is_a(class_id, IDS["crack"]) for class_id in drawn):
            return ["crack"]
        if drawn == {OTHER}:
            raise UserError(
                "No mask has a known class. Map their labels under [labels] in source.toml, and"
                " build again."
            )
        return [NAMES[class_id] for class_id in sorted(drawn - {OTHER})]

    def classes_taught(self, example: MaskExample, classes: Sequence[str]) -> list[str]:
        """Only masks count, since no class is learned from the other rows alone."""
        return list(compress(classes, example.drawn_for(classes)))

    def is_usable(self, example: MaskExample, classes: Sequence[str]) -> bool:
        return example.lesson(classes) is not None

    def check_training_rows(self, examples: list[MaskExample], classes: Sequence[str]) -> None:
        if not any(example.has_mask for example in examples):
            raise UserError(
                f"No training row has a mask for {', '.join(classes)}. Add a source with masks or"
                " outlines, or learn boxes with `structdamage train detect`."
            )


class MasksAlone(Masks):
    """As the papers train their segmenters."""

    views = ("segmentation",)
