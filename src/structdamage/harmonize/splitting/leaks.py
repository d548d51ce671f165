"""How much each source's official split leaks."""

from collections import defaultdict

from structdamage.dataset.info import Leak
from structdamage.harmonize.records import Record


def official_leaks(records: list[Record], leaders: list[int], groups: list[int]) -> list[Leak]:
    pictures, related, held_out = set(), set(), defaultdict(list)
    for record, leader, group in zip(records, leaders, groups):
        if record.split == "train":
            pictures.add((record.source, leader))
            related.add((record.source, group))
        elif record.split:
            held_out[record.source, record.split].append((leader, group))
    leaks = []
    for (source, split), images in sorted(held_out.items()):
        copies = sum((source, leader) in pictures for leader, _ in images)
        in_group = sum((source, group) in related for _, group in images)
        leaks.append(Leak(source, split, len(images), copies, in_group - copies))
    return leaks
