"""The rows that a detector learns from, and their boxes as its classes see them."""

from collections.abc import Sequence
from itertools import compress

from structdamage.errors import UserError
from structdamage.metrics.box_scores import TrueBox
from structdamage.taxonomy import CLASSES, IDS, NAMES, OTHER, are_alike, is_a
from structdamage.train.examples import Target
from structdamage.train.known import UNNAMED, AnnotatedExample
from structdamage.train.selection import check_classes


class BoxExample(AnnotatedExample, kw_only=True):
    def known(self, classes: Sequence[str]) -> list[bool]:
        """For each class of a detector, whether it would have a box here."""
        boxed = {_class_number(class_id, classes) for class_id in self.box_classes}
        # Its only label may have been ignored or disputed, and then stand for any damage.
        is_open = self.damaged is None and not self.boxes
        known = []
        for number, name in enumerate(classes):
            is_sought = number in boxed or self._is_ruled_out(IDS[name])
            known.append(is_sought and not (is_open and CLASSES[IDS[name]].is_damage))
        return known

    def truth(self, classes: Sequence[str]) -> list[TrueBox]:
        """A box of a vaguer class, such as a plain crack, is a crowd of each that it could be."""
        boxes = []
        for xywh_px, class_id, is_crowd in self.boxes:
            own_number = _class_number(class_id, classes)
            if own_number is not None:
                boxes.append(TrueBox(own_number, xywh_px, is_crowd=is_crowd))
            for number, name in enumerate(classes):
                could_be = class_id in UNNAMED or is_a(IDS[name], class_id)
                if could_be and number != own_number:
                    boxes.append(TrueBox(number, xywh_px, is_crowd=True))
        return boxes

    def _is_ruled_out(self, class_id: int) -> bool:
        """A picture that was searched for cracks, and has none, has no kind of crack either."""
        is_sought = any(is_a(class_id, boxed) for boxed in self.box_classes)
        return is_sought and not any(are_alike(class_id, each) for each in self.damage_types)


def _class_number(class_id: int, classes: Sequence[str]) -> int | None:
    """The detector's output for this class, or else for its parent."""
    for name in (NAMES[class_id], CLASSES[class_id].parent):
        if name in classes:
            return classes.index(name)
    return None


class Boxes(Target[BoxExample]):
    name = "box"
    views = ("detection",)
    example_type = BoxExample
    advice = "Add a source with boxes or outlines."

    def choose_classes(self, asked: list[str], examples: list[BoxExample]) -> list[str]:
        check_classes(asked, NAMES[1:])  # all but background
        boxed = {box.class_id for example in examples for box in example.boxes}
        if boxed == {OTHER} and not asked:
            raise UserError(
                "No box has a known class. Map their labels under [labels] in source.toml, and"
                " build again."
            )
        return asked or [NAMES[class_id] for class_id in sorted(boxed - {OTHER})]

    def classes_taught(self, example: BoxExample, classes: Sequence[str]) -> list[str]:
        boxed = {box.class_number for box in example.truth(classes) if not box.is_crowd}
        return list(compress(classes, (number in boxed for number in range(len(classes)))))

    def is_usable(self, example: BoxExample, classes: Sequence[str]) -> bool:
        return any(example.known(classes))

    def check_training_rows(self, examples: list[BoxExample], classes: Sequence[str]) -> None:
        if not self.classes_among(examples, classes):
            raise UserError(f"No training row has a box of {', '.join(classes)}. {self.advice}")
