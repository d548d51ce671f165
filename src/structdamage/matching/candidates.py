"""Propose pairs of pictures that look alike, in far less than quadratic time."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from structdamage.fresh_process import in_fresh_process
from structdamage.matching.fingerprint import similarity

# There, faiss aborts beside torch, which the caller may have imported or import later.
_KEEP_FAISS_APART = sys.platform == "darwin"
NEIGHBOURS = 8  # a cap, since road frames that share a layout are all near each other
_LOW = 8  # the frequencies that pHash uses
_LOW_SCORE_SLACK = 0.1  # how much lower those alone may correlate
_EXACT_UP_TO = 4096
_INDEX_PAYS_FROM = 500
_PROBES = 4
_TRAINING_POINTS_PER_LIST = 24
_BLOCK = 1 << 15  # stays in the processor's cache


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    score: np.ndarray

    @staticmethod
    def none() -> "Pairs":
        return Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))

    def take(self, selection: np.ndarray) -> "Pairs":
        return Pairs(self.first[selection], self.second[selection], self.score[selection])

    def rows(self) -> Iterator[tuple[int, int, float]]:
        return zip(self.first.tolist(), self.second.tolist(), self.score.tolist())


def hash_vectors(signatures: np.ndarray) -> np.ndarray:
    """The low frequencies in a form that no flip or turn changes: sizes, paired with their mirror."""
    low = np.abs(signatures[:, :_LOW, :_LOW].astype(np.float32))
    rows, columns = np.triu_indices(_LOW, 1)
    above = low[:, rows, columns]
    below = low[:, columns, rows]
    diagonal = low.diagonal(axis1=1, axis2=2)
    vectors = np.hstack([np.maximum(above, below), np.minimum(above, below), diagonal])
    vectors = np.ascontiguousarray(vectors)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def nearest(known: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    """The index of each query's nearest hash vectors; -1 where there are too few."""
    if _KEEP_FAISS_APART:
        return in_fresh_process(_nearest, known, queries, count)
    return _nearest(known, queries, count)


def _nearest(known: np.ndarray, queries: np.ndarray, count: int) -> np.ndarray:
    import faiss

    known_count, width = known.shape
    index: faiss.Index = faiss.IndexFlatL2(width)
    is_large = known_count * len(queries) > _EXACT_UP_TO**2
    if is_large and min(known_count, len(queries)) > _INDEX_PAYS_FROM:
        lists = int(2 * known_count**0.5)
        index = faiss.IndexIVFFlat(index, width, lists)
        index.cp.niter = 4
        index.cp.min_points_per_centroid = 1
        index.nprobe = _PROBES
        step = max(1, known_count // (_TRAINING_POINTS_PER_LIST * lists))
        index.train(known[::step])
    index.add(known)
    _, found = index.search(queries, count)
    return found


def similar_pairs(signatures: np.ndarray, among: np.ndarray, at_least: float) -> Pairs:
    """Pairs from `among`, lower index first, whose signatures correlate this well."""
    if len(among) < 2:
        return Pairs.none()
    blocks = [among[start : start + _BLOCK] for start in range(0, len(among), _BLOCK)]
    vectors = np.concatenate([hash_vectors(signatures[block]) for block in blocks])
    has_texture = vectors.any(axis=1)
    among = among[has_texture]
    vectors = vectors[has_texture]
    if len(among) < 2:
        return Pairs.none()

    found = nearest(vectors, vectors, NEIGHBOURS + 1)
    asking = np.broadcast_to(np.arange(len(among))[:, None], found.shape)
    is_pair = (found >= 0) & (found != asking)
    first, second = distinct_pairs(among[asking[is_pair]], among[found[is_pair]])

    # The low frequencies, with their signs this time, rule out nearly all of them.
    low = signatures[:, :_LOW, :_LOW].copy()
    is_promising = _scores(low, first, low, second) >= at_least - _LOW_SCORE_SLACK
    first = first[is_promising]
    second = second[is_promising]
    pairs = Pairs(first, second, _scores(signatures, first, signatures, second))
    return pairs.take(pairs.score >= at_least)


def distinct_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each unordered pair once, lower number first, in order."""
    keys = np.sort(np.minimum(first, second) << 32 | np.maximum(first, second))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys & 0xFFFFFFFF


def best_matches(known: np.ndarray, queries: np.ndarray, at_least: float) -> Pairs:
    """For each query signature (first), the known ones (second) that correlate this well, best first."""
    textured = np.flatnonzero(queries.any(axis=(1, 2)))
    if not len(known) or not len(textured):
        return Pairs.none()
    found = nearest(hash_vectors(known), hash_vectors(queries[textured]), 2 * NEIGHBOURS)
    asking, rank = np.nonzero(found >= 0)
    first = textured[asking]
    second = found[asking, rank]
    pairs = Pairs(first, second, _scores(known, second, queries, first))
    pairs = pairs.take(pairs.score >= at_least)
    return pairs.take(np.lexsort((-pairs.score, pairs.first)))


def _scores(
    signatures: np.ndarray, places: np.ndarray, others: np.ndarray, other_places: np.ndarray
) -> np.ndarray:
    """How well `signatures[places]` correlate with `others[other_places]`."""
    scores = np.empty(len(places), np.float32)
    step = _BLOCK // signatures[0].size
    for start in range(0, len(places), step):
        block = slice(start, start + step)
        scores[block], _ = similarity(signatures[places[block]], others[other_places[block]])
    return scores
