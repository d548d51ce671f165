"""Check candidate pairs on all workers, in an order that decodes each picture about once."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
import numpy as np

from structdamage.errors import BadInput
from structdamage.matching.geometry import as_matrix, as_transform, shared_outline
from structdamage.matching.links import Link, kind_of_overlap, pair_of
from structdamage.matching.tracing.levels import decode_reduced
from structdamage.matching.tracing.store import Subject
from structdamage.matching.tracing.verify import Overlap, Pyramid, reduction_for, verify
from structdamage.matching.tracing.votes import CANDIDATE, ONE_MATCH
from structdamage.workers import Workers

_TASK_PAIRS = 1000
_TASK_PIXELS = 150_000_000
_CACHED_PIXELS = 100_000_000
_NEVER_REDUCED_UP_TO = 500_000  # pixels


class _Task(NamedTuple):
    candidates: np.ndarray
    subjects: bytes  # those that it needs, by number, as MessagePack


def as_candidates(guesses: Iterable[Link]) -> np.ndarray:
    """Pairs that another matcher suspects, with its guess of their transform."""
    rows = [
        ((link.first, link.second), link.score, as_matrix(link.transform)[:2])
        for link in guesses
        if link.transform
    ]
    return np.array(rows, CANDIDATE)


def check(candidates: np.ndarray, subjects: Sequence[Subject], pool: Workers) -> list[Link]:
    """One link for each pair that holds, sorted by pair."""
    tasks = [_task(batch, subjects) for batch in _batches(candidates, subjects)]
    best: dict[tuple[int, int], Link] = {}
    for packed in pool.map(_check_all, tasks, "Checking links"):
        for link in msgspec.msgpack.decode(packed, type=list[Link]):
            pair = pair_of(link)
            if pair not in best or link.score > best[pair].score:
                best[pair] = link
    return [best[pair] for pair in sorted(best)]


def _batches(candidates: np.ndarray, subjects: Sequence[Subject]) -> Iterator[np.ndarray]:
    if not len(candidates):
        return
    pixels = np.array([math.prod(subject.size_wh) for subject in subjects])
    pairs = candidates["picture"]
    larger = np.where(pixels[pairs[:, 0]] >= pixels[pairs[:, 1]], pairs[:, 0], pairs[:, 1])
    order = np.argsort(_neighbourly_places(pairs, len(subjects))[larger], kind="stable")

    start = 0
    decoded: set[int] = set()
    task_pixels = 0
    for end, pair in enumerate(pairs[order].tolist(), 1):
        task_pixels += sum(pixels[number] for number in pair if number not in decoded)
        decoded.update(pair)
        if end - start >= _TASK_PAIRS or task_pixels >= _TASK_PIXELS or end == len(order):
            yield candidates[order[start:end]]
            start = end
            decoded = set()
            task_pixels = 0


def _neighbourly_places(pairs: np.ndarray, count: int) -> np.ndarray:
    """A place for each picture, in an order in which paired ones stand close together."""
    if len(pairs) <= _TASK_PAIRS:  # not worth importing SciPy for
        return np.arange(count)
    from structdamage.matching.graphs import neighbourly_order

    return np.argsort(neighbourly_order(pairs, count))


def _task(candidates: np.ndarray, subjects: Sequence[Subject]) -> _Task:
    needed = {number: subjects[number] for number in candidates["picture"].ravel().tolist()}
    return _Task(candidates, msgspec.msgpack.encode(needed))


def _check_all(task: _Task) -> bytes:
    subjects = msgspec.msgpack.decode(task.subjects, type=dict[int, Subject])
    pyramids = _Pyramids(subjects)
    links = []
    for candidate in task.candidates:
        first, second = candidate["picture"].tolist()
        guess = candidate["transform"]
        area, _ = shared_outline(subjects[first].size_wh, subjects[second].size_wh, guess)
        area_in_second = area * abs(guess[0, 0] * guess[1, 1] - guess[0, 1] * guess[1, 0])
        try:
            overlap = verify(
                pyramids.get(first, area),
                pyramids.get(second, area_in_second),
                guess,
                is_long_shot=candidate["score"] <= ONE_MATCH,
            )
        except BadInput:
            continue  # gone since the scan, which writing its row reports
        if overlap:
            links.append(_link(first, second, overlap))
    return msgspec.msgpack.encode(links)


class _Pyramids:
    """The pictures that were used last, within a budget of pixels."""

    def __init__(self, subjects: dict[int, Subject]) -> None:
        self._subjects = subjects
        self._recent: dict[tuple[int, int], tuple[Pyramid, int]] = {}
        self._pixels = 0

    def get(self, number: int, overlap_px: float) -> Pyramid:
        subject = self._subjects[number]
        is_small = math.prod(subject.size_wh) <= _NEVER_REDUCED_UP_TO
        key = number, 1 if is_small else reduction_for(overlap_px)
        entry = self._recent.pop(key, None)
        if entry is None:
            assert subject.image
            pixels, reduction = decode_reduced(subject.image.read(), subject.size_wh, key[1])
            entry = Pyramid(pixels, subject.size_wh, reduction), pixels.size
            self._pixels += pixels.size
        while self._pixels > _CACHED_PIXELS and len(self._recent) > 1:
            self._pixels -= self._recent.pop(next(iter(self._recent)))[1]
        self._recent[key] = entry
        return entry[0]


def _link(first: int, second: int, overlap: Overlap) -> Link:
    """With the picture that shares more of its area first."""
    matrix = np.vstack([overlap.transform, (0, 0, 1)])
    shares = [round(overlap.first_share, 3), round(overlap.second_share, 3)]
    if shares[0] < shares[1]:
        first, second = second, first
        matrix = np.linalg.inv(matrix)
        shares.reverse()
    return Link(
        first=first,
        second=second,
        kind=kind_of_overlap(*shares),
        score=round(overlap.score, 3),
        first_share=shares[0],
        second_share=shares[1],
        transform=as_transform(matrix),
    )
