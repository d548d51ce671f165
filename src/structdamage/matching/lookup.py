"""Is this picture among those? The one answer behind `dedup --against`, `audit` and `evaluate`."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import string_array
from structdamage.imaging.exposure import decode_exposure
from structdamage.matching.candidates import best_matches
from structdamage.matching.compare import same_picture
from structdamage.matching.duplicates import SUSPECT, TRIES
from structdamage.matching.fingerprint import similarity
from structdamage.progress import track

_SURE = 0.9  # without pixels to check; distinct road frames reach 0.87


class Evidence(StrEnum):
    """How a match is known, from the strongest to the weakest."""

    SAME_FILE = "same file"
    SAME_PICTURE = "same picture"  # confirmed on pixels
    SAME_FINGERPRINT = "same fingerprint"  # where pixels were not at hand
    SIMILAR = "similar only"


class Match(NamedTuple):
    query: int
    id: str
    evidence: Evidence

    @property
    def is_same(self) -> bool:
        return self.evidence != Evidence.SIMILAR


@dataclass
class Queries:
    """The pictures to look for."""

    keys: Sequence[str]  # equal keys mean equal files
    signatures: np.ndarray  # zero where there is none
    read: Callable[[int], bytes] | None = None


@dataclass
class Collection:
    """The pictures to look among."""

    ids_with_key: Mapping[str, Iterable[str]]
    ids: Sequence[str]  # of the signatures
    signatures: np.ndarray
    read: Callable[[Iterable[str]], Iterator[tuple[str, bytes]]] | None = None


class _Suspect(NamedTuple):
    query: int
    place: int  # among the collection's signatures
    score: float


def collection_of(dataset: Dataset, keys: Iterable[str]) -> Collection:
    """A dataset's rows, ready for queries whose files have these SHA-256 `keys`."""
    manifest = dataset.manifest("id", "duplicate_of", "source_sha256")
    same_files = manifest.filter(pc.is_in(manifest["source_sha256"], string_array(keys)))
    ids_with_key = defaultdict(list)
    for entry in same_files.to_pylist():
        # A merged copy's file stands for the row that it was merged into.
        ids_with_key[entry["source_sha256"]].append(entry["duplicate_of"] or entry["id"])

    def read(ids: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        for row in dataset.rows_with_ids(ids, "image"):
            yield row["id"], row["image"]["bytes"]

    ids, signatures = dataset.signatures()
    return Collection(ids_with_key=ids_with_key, ids=ids, signatures=signatures, read=read)


def look_up(queries: Queries, collection: Collection) -> list[Match]:
    """All matches, by query and then the best first. Pixels decide where both sides have them."""
    evidence: dict[tuple[int, str], Evidence] = {}
    for query, key in enumerate(queries.keys):
        for name in collection.ids_with_key.get(key, ()):
            evidence[query, name] = Evidence.SAME_FILE

    pairs = best_matches(collection.signatures, queries.signatures, at_least=SUSPECT)
    has_pixels = queries.read is not None and collection.read is not None
    to_compare = []
    tries = Counter[int]()
    for suspect in map(_Suspect._make, pairs.rows()):
        pair = suspect.query, collection.ids[suspect.place]
        tries[suspect.query] += 1
        if pair in evidence:
            continue
        if not has_pixels and suspect.score >= _SURE:
            evidence[pair] = Evidence.SAME_FINGERPRINT
        else:
            evidence[pair] = Evidence.SIMILAR
        if has_pixels and tries[suspect.query] <= TRIES:
            to_compare.append(suspect)
    for pair in _confirmed_on_pixels(to_compare, queries, collection):
        evidence[pair] = Evidence.SAME_PICTURE

    matches = [Match(query, name, how) for (query, name), how in evidence.items()]
    strength = list(Evidence)
    return sorted(matches, key=lambda match: (match.query, strength.index(match.evidence)))


def _confirmed_on_pixels(
    suspects: list[_Suspect], queries: Queries, collection: Collection
) -> Iterator[tuple[int, str]]:
    if not suspects:
        return
    assert queries.read and collection.read
    suspects_of = defaultdict(list)
    for suspect in suspects:
        suspects_of[collection.ids[suspect.place]].append(suspect)

    for name, data in track(collection.read(suspects_of), "Comparing pixels", len(suspects_of)):
        known = decode_exposure(data)
        for query, place, _ in suspects_of[name]:
            _, turns = similarity(collection.signatures[[place]], queries.signatures[[query]])
            if same_picture(known, decode_exposure(queries.read(query)), int(turns[0])):
                yield query, name
