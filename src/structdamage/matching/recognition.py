"""Know a picture again by a short signature, when its file is no longer there to compare with."""

from collections.abc import Iterator, Mapping

import numpy as np

_SIDE = 16


def short_signature(signature: np.ndarray) -> bytes:
    return signature[:_SIDE, :_SIDE].tobytes()


def recognised(signatures: np.ndarray, known: Mapping[str, bytes]) -> Iterator[tuple[int, str]]:
    """The place of each full signature that is among the `known` short ones, and the best key."""
    if not len(signatures) or not known:
        return
    from structdamage.matching.lookup import Collection, Queries, look_up  # slow to import

    values = np.frombuffer(b"".join(known.values()), np.int8).reshape(-1, _SIDE, _SIDE)
    collection = Collection(ids_with_key={}, ids=list(known), signatures=values)
    best: dict[int, str] = {}
    for match in look_up(Queries(keys=[], signatures=signatures[:, :_SIDE, :_SIDE]), collection):
        if match.is_same:
            best.setdefault(match.query, match.id)
    yield from best.items()
