"""Search and vote on all workers, in shares that each fit in memory."""

import math
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structdamage.matching.tracing import votes
from structdamage.matching.tracing.codes import CELLS_PER_DIGIT
from structdamage.matching.tracing.points import POINT
from structdamage.matching.tracing.search import (
    MATCH,
    Batch,
    Share,
    cell_bits_for,
    find_matches,
    joined,
)
from structdamage.matching.tracing.store import Pack, PointStore, Subject
from structdamage.storage import whole_file
from structdamage.workers import Workers

_POINTS_PER_TASK = 2_500_000
_POINTS_WORTH_A_WORKER = 50_000
_MATCHES_PER_TASK = 1_500_000


class _SearchTask(NamedTuple):
    packs: list[Pack]
    is_new: np.ndarray
    share: Share
    result: Path


class _VoteTask(NamedTuple):
    match_files: list[Path]
    remainder: int
    divisor: int


def propose(subjects: Sequence[Subject], store: PointStore, pool: Workers) -> np.ndarray:
    """The `CANDIDATE` pairs of which at least one is new. They do not depend on the workers."""
    packs = store.packs(subjects)
    is_new = np.array([subject.is_new for subject in subjects], bool)
    point_count = sum(int(pack.counts[pack.subjects >= 0].sum()) for pack in packs)
    if not point_count or not is_new.any():
        return np.empty(0, votes.CANDIDATE)

    busy_workers = min(pool.count, math.ceil(point_count / _POINTS_WORTH_A_WORKER))
    rounds = math.ceil(point_count / _POINTS_PER_TASK / busy_workers)
    count = min(rounds * busy_workers, CELLS_PER_DIGIT)
    run = uuid.uuid4().hex
    searches = [
        _SearchTask(
            packs=packs,
            is_new=is_new,
            share=Share(remainder, count, cell_bits_for(point_count)),
            result=store.folder / f"{run}-{remainder}.matches",
        )
        for remainder in range(count)
    ]
    files = [task.result for task in searches]
    try:
        match_count = sum(pool.map(_search, searches, "Matching points"))
        count = max(busy_workers, math.ceil(match_count / _MATCHES_PER_TASK))
        tasks = [_VoteTask(files, remainder, count) for remainder in range(count)]
        found = np.concatenate(pool.map(_vote, tasks, "Pairing pictures"))
    finally:
        for file in files:
            file.unlink(missing_ok=True)
    source_of = np.array([subject.source for subject in subjects], np.int64)
    area_of = np.array([math.prod(subject.size_wh) for subject in subjects])
    return votes.best_for_each_picture(found, source_of, area_of)


def _search(task: _SearchTask) -> int:
    matches = find_matches(_batches(task), task.share)
    with whole_file(task.result) as partial:
        partial.write_bytes(matches.tobytes())
    return len(matches)


def _batches(task: _SearchTask) -> Iterator[Batch]:
    for pack in task.packs:
        yield Batch(
            points=np.fromfile(pack.path, POINT),
            picture=np.repeat(pack.subjects, pack.counts),
            is_new=np.repeat(task.is_new[pack.subjects], pack.counts),
        )


def _vote(task: _VoteTask) -> np.ndarray:
    parts = []
    for file in task.match_files:
        matches = np.fromfile(file, MATCH)
        parts.append(matches.compress(matches["picture"][:, 0] % task.divisor == task.remainder))
    return votes.candidates(joined(parts))
