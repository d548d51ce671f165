"""Orderings of linked pictures."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import breadth_first_order, connected_components


def neighbourly_order(pairs: np.ndarray, count: int) -> np.ndarray:
    """The numbers below `count`, each connected set from one far end to the other.

    A drive comes out from its start to its end, and a mosaic from one corner to the opposite.
    """
    _, component = connected_components(_graph(pairs, count), directed=False)
    _, starts = np.unique(component, return_index=True)
    first_sweep = _from_starts(pairs, count, starts)
    # What a sweep reaches last is a far end.
    _, last = np.unique(component[first_sweep[::-1]], return_index=True)
    sweep = _from_starts(pairs, count, first_sweep[::-1][last])
    return sweep[np.argsort(component[sweep], kind="stable")]


def _from_starts(pairs: np.ndarray, count: int, starts: np.ndarray) -> np.ndarray:
    """Breadth first from all the starts at once, by way of one more node that leads to them."""
    leads = np.stack([np.full(len(starts), count), starts], axis=1)
    graph = _graph(np.concatenate([pairs, leads]), count + 1)
    return breadth_first_order(graph, count, directed=False, return_predecessors=False)[1:]


def _graph(pairs: np.ndarray, count: int) -> coo_array:
    ends = pairs.astype(np.int32).T
    return coo_array((np.ones(len(pairs)), (ends[0], ends[1])), shape=(count, count))
