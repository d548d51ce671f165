"""The paper's balanced subset: about 5,000 varied, damaged, unflagged pictures of each surface."""

from collections import defaultdict

import numpy as np

from structdamage.dataset.source import DEFAULT_CONFIG, Source
from structdamage.harmonize.annotations.merge import Row
from structdamage.harmonize.splitting.splits import SHARES

PER_CLASS = 5000


def mark_balanced(rows: list[Row], sources: dict[str, Source]) -> None:
    eligible = defaultdict(list)
    for row in rows:
        is_usable = row.labels and row.labels.damaged and not row.record.flags
        if (
            is_usable
            and row.surface is not None
            and sources[row.record.source].config == DEFAULT_CONFIG
        ):
            eligible[row.surface, row.split].append(row)
    for (_, split), own in eligible.items():
        hashes = np.array([row.record.phash for row in own], np.uint64)
        for index in most_varied(hashes, round(PER_CLASS * SHARES[split])):
            own[index].balanced = True


def most_varied(hashes: np.ndarray, count: int) -> list[int]:
    """Each pick is the hash farthest from all picked so far."""
    if len(hashes) <= count:
        return list(range(len(hashes)))
    distance, picked = np.full(len(hashes), 64, np.int8), []
    for _ in range(count):
        picked.append(pick := int(distance.argmax()))
        np.minimum(distance, np.bitwise_count(hashes ^ hashes[pick]).view(np.int8), out=distance)
        distance[pick] = -1
    return picked
