"""What a row's labels say of a class: that it is there, that it is not, or nothing."""

from typing import Any, NamedTuple

from structdamage.taxonomy import CLASSES, IDS, OTHER, are_alike, is_a
from structdamage.train.examples import Example

UNNAMED = (IDS["damage"], OTHER)  # which may be any class at all


class Box(NamedTuple):
    xywh_px: list[float]
    class_id: int  # of the taxonomy
    is_crowd: bool  # it surrounds several objects


class AnnotatedExample(Example, kw_only=True):
    damaged: bool | None
    damage_types: list[int]
    annotated_for: list[int]
    has_boxes: bool
    box_classes: list[int]
    objects: dict[str, Any]

    def __post_init__(self) -> None:
        # Outlines are most of a row's size, and all rows are held at once.
        self.objects = {name: self.objects[name] for name in ("bbox", "category", "iscrowd")}

    @property
    def boxes(self) -> list[Box]:
        objects = self.objects
        return list(map(Box, objects["bbox"], objects["category"], objects["iscrowd"]))

    def shows(self, class_id: int) -> bool:
        return any(is_a(present, class_id) for present in self.damage_types)

    def lacks(self, class_id: int) -> bool:
        """Only if somebody looked for it, and no label leaves room for it."""
        if self.damaged is None:
            return False
        if any(each in UNNAMED or are_alike(each, class_id) for each in self.damage_types):
            return False
        if any(are_alike(sought, class_id) for sought in self.annotated_for):
            return True
        return self._is_free_of_any_damage and CLASSES[class_id].is_damage is True

    @property
    def _is_free_of_any_damage(self) -> bool:
        """As "undamaged" means in a source that names no kind of damage."""
        kinds = [each for each in self.annotated_for if CLASSES[each].is_damage]
        return self.damaged is False and (not kinds or IDS["damage"] in kinds)
