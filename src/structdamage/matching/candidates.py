"""Propose pairs of pictures that look alike, in far less than quadratic time."""

from typing import NamedTuple

import numpy as np

from structdamage.matching.fingerprint import similarity

NEIGHBOURS = 8  # a cap, since road frames that share a layout are all near each other
_LOW = 8  # the frequencies that pHash uses
_EXACT_UP_TO = 4096
_PROBES, _POINTS_PER_LIST = 4, 24
_BLOCK = 1 << 15


class Pairs(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    score: np.ndarray


def hash_vectors(signatures: np.ndarray) -> np.ndarray:
    """The low frequencies in a form that no flip or turn changes: sizes, paired with their mirror."""
    low = np.abs(signatures[:, :_LOW, :_LOW].astype(np.float32))
    rows, columns = np.triu_indices(_LOW, 1)
    above, below = low[:, rows, columns], low[:, columns, rows]
    parts = np.maximum(above, below), np.minimum(above, below), low.diagonal(0, 1, 2)
    vectors = np.ascontiguousarray(np.hstack(parts))
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1)


def nearest(known: np.ndarray, queries: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Squared distance and index of each query's nearest hash vectors; -1 where there are too few."""
    import faiss

    size, width = known.shape
    index: faiss.Index = faiss.IndexFlatL2(width)
    if size * len(queries) > _EXACT_UP_TO**2 and min(size, len(queries)) > 500:
        lists = int(2 * size**0.5)
        index = faiss.IndexIVFFlat(index, width, lists)
        index.cp.niter, index.cp.min_points_per_centroid, index.nprobe = 4, 1, _PROBES
        index.train(known[:: max(1, size // (_POINTS_PER_LIST * lists))])
    index.add(known)
    return index.search(queries, count)


def similar_pairs(signatures: np.ndarray, among: np.ndarray, at_least: float) -> Pairs:
    """Pairs from `among`, lower index first, whose signatures correlate this well."""
    blocks = [
        hash_vectors(signatures[among[at : at + _BLOCK]]) for at in range(0, len(among), _BLOCK)
    ]
    vectors = np.concatenate(blocks) if blocks else np.empty((0, 1), np.float32)
    has_texture = vectors.any(axis=1)
    among, vectors = among[has_texture], vectors[has_texture]
    if len(among) < 2:
        return Pairs(among[:0], among[:0], np.empty(0))
    _, found = nearest(vectors, vectors, NEIGHBOURS + 1)
    own = np.broadcast_to(np.arange(len(among))[:, None], found.shape)
    is_pair = (found >= 0) & (found != own)
    a, b = among[own[is_pair]], among[found[is_pair]]
    keys = np.sort(np.minimum(a, b) * len(signatures) + np.maximum(a, b))
    first, second = np.divmod(keys[np.diff(keys, prepend=-1) > 0], len(signatures))
    # The low frequencies, with their signs this time, rule out nearly all of them.
    low = signatures[:, :_LOW, :_LOW].copy()
    promising = _scores(low, first, second) >= at_least - 0.1
    first, second = first[promising], second[promising]
    score = _scores(signatures, first, second)
    return Pairs(*(values[score >= at_least] for values in (first, second, score)))


def best_matches(known: np.ndarray, queries: np.ndarray, at_least: float) -> Pairs:
    """For each query signature (first), the known ones (second) that correlate this well, best first."""
    if not len(known) or not len(queries):
        return Pairs(np.empty(0, int), np.empty(0, int), np.empty(0))
    _, found = nearest(hash_vectors(known), hash_vectors(queries), 2 * NEIGHBOURS)
    first, rank = np.nonzero(found >= 0)
    score = _scores(known, found[first, rank], first, queries)
    order = [at for at in np.lexsort((-score, first)) if score[at] >= at_least]
    return Pairs(first[order], found[first, rank][order], score[order])


def _scores(
    signatures: np.ndarray, first: np.ndarray, second: np.ndarray, others: np.ndarray | None = None
) -> np.ndarray:
    others = signatures if others is None else others
    step = (1 << 15) // signatures[0].size  # stays in the processor's cache
    parts = [
        similarity(signatures[first[at : at + step]], others[second[at : at + step]])[0]
        for at in range(0, len(first), step)
    ]
    return np.concatenate(parts) if parts else np.empty(0)
