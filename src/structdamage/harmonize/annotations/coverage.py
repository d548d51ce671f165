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
    for labels in filter(None, (record.labels for record in records)):
        by_kind[labels.boxes is not None, labels.mask is not None].append(labels)
    listed = {IDS[name] for name in source.annotated_for}
    # With several kinds of annotation, a listed class may have been drawn in only one of them.
    if not listed and (len(by_kind) == 1 or source.origin != "user"):
        listed = set(classes_named([*source.labels, *source.classes], LabelMap(source)))
    for (has_boxes, has_mask), all_labels in by_kind.items():
        seen = {c for labels in all_labels for c in labels.types if not source.annotated_for}
        sought = tuple(sorted((listed | seen) - {OTHER}))
        painted = {c for labels in all_labels for c in labels.mask_classes}
        painted |= listed if not has_boxes or source.origin != "user" or painted >= seen else set()
        seeks_damage = any(CLASSES[class_id].is_damage for class_id in sought)
        for labels in all_labels:
            if labels.annotated_for is None:
                says_nothing = not (has_boxes or has_mask or labels.has_class)
                labels.annotated_for = () if says_nothing else sought
            if has_mask:
                labels.mask_classes = tuple(sorted(painted))
            if labels.damaged is False and not (seeks_damage or labels.has_class):
                labels.damaged = None
