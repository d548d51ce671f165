"""What a source looked for. Only that makes an empty annotation mean "undamaged"."""

from collections import defaultdict

from structdamage.builders.vocabulary import LabelMap
from structdamage.dataset.source import Source
from structdamage.harmonize.annotations.labels import classes_named
from structdamage.harmonize.records import Labels, Record
from structdamage.taxonomy import CLASSES, IDS, OTHER


def complete_labels(records: list[Record], source: Source) -> None:
    """Fill in `annotated_for` and `mask_classes`, which depend on the whole source."""
    if source.surface and not any(record.labels or record.problem for record in records):
        # A folder of plain photos: its stated surface is all the annotation there is.
        for record in records:
            record.labels = Labels()
    by_kind = defaultdict(list)
    for record in records:
        if record.labels:
            kind = record.labels.boxes is not None, record.labels.mask is not None
            by_kind[kind].append(record.labels)

    listed = {IDS[name] for name in source.annotated_for}
    # With several kinds of annotation, a listed class may have been drawn in only one of them.
    if not listed and (len(by_kind) == 1 or source.origin != "user"):
        listed = set(classes_named([*source.labels, *source.classes], LabelMap(source)))
    for (has_boxes, has_mask), alike in by_kind.items():
        _complete_kind(alike, source, listed, has_boxes=has_boxes, has_mask=has_mask)


def _complete_kind(
    alike: list[Labels], source: Source, listed: set[int], *, has_boxes: bool, has_mask: bool
) -> None:
    seen: set[int] = set()
    if not source.annotated_for:
        seen = {class_id for labels in alike for class_id in labels.types}
    sought = tuple(sorted((listed | seen) - {OTHER}))
    seeks_damage = any(CLASSES[class_id].is_damage for class_id in sought)

    painted = {class_id for labels in alike for class_id in labels.mask_classes}
    # A user's listed class that only boxes show may never have been painted.
    if not has_boxes or source.origin != "user" or painted >= seen:
        painted |= listed

    for labels in alike:
        if labels.annotated_for is None:
            says_something = has_boxes or has_mask or labels.has_class
            labels.annotated_for = sought if says_something else ()
        if has_mask:
            labels.mask_classes = tuple(sorted(painted))
        if labels.damaged is False and not (seeks_damage or labels.has_class):
            labels.damaged = None
