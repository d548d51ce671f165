"""Find the copies among pictures: a hash proposes, pixels decide.

Each copy is checked against the sharpest picture of its set, never through another copy: a
small copy can match two pictures that differ by a hairline crack.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np

from structdamage.builders.files.reference import FileRef
from structdamage.errors import BadInput
from structdamage.imaging.decode import decode_upright_luma
from structdamage.imaging.turns import turn_pixels
from structdamage.matching.candidates import NEIGHBOURS, Pairs, similar_pairs
from structdamage.matching.compare import same_picture
from structdamage.matching.fingerprint import SIDE, similarity
from structdamage.matching.pictures import Picture
from structdamage.matching.sets import DisjointSets
from structdamage.workers import Workers

SUSPECT = 0.8  # signatures that correlate less are no copies
TRIES, _RECENT = 3, 8
_TASK_PIXELS = 20_000_000
# Earlier results of the pixel check: SHA-256 of a picture -> that of a sharper one -> answer
Verdicts = dict[str, dict[str, bool]]


class Copies(NamedTuple):
    leader: list[int]  # for each picture, the one that it is a copy of, or itself
    turn: list[int]  # takes it to its leader's frame
    similar: Pairs
    verdicts: Verdicts


class _Member(msgspec.Struct, array_like=True, gc=False):
    index: int
    image: FileRef
    sha256: str
    signature: bytes
    neighbours: list[int]
    verdicts: dict[str, bool]
    leader: int = -1
    turn: int = 0


def find_copies(
    pictures: Sequence[Picture],
    signatures: np.ndarray,
    workers: Workers,
    similar_from: float = SUSPECT,
    earlier: Verdicts | None = None,
) -> Copies:
    """The result does not depend on the order of `pictures`, but for which of equal files leads."""
    first_with: dict[str, int] = {}
    leader = [first_with.setdefault(p.sha256, index) for index, p in enumerate(pictures)]
    distinct = np.array([first_with[sha256] for sha256 in sorted(first_with)], np.int64)
    similar = similar_pairs(signatures, distinct, similar_from)
    families, neighbours = _families(similar, signatures)

    def sharpest_first(index: int) -> tuple[int, bool, int, str]:
        picture = pictures[index]
        return (
            -picture.width * picture.height,
            not picture.is_colour,
            -picture.size_bytes,
            picture.sha256,
        )

    tasks: list[list[list[_Member]]] = [[]]
    load = 0
    for family in sorted(families, key=len, reverse=True):
        if load > _TASK_PIXELS:
            tasks.append([])
            load = 0
        members = []
        for index in sorted(family, key=sharpest_first):
            picture = pictures[index]
            known = dict((earlier or {}).get(picture.sha256, {}))
            signature = signatures[index].tobytes()
            members.append(
                _Member(index, picture.image, picture.sha256, signature, neighbours[index], known)
            )
            load += picture.width * picture.height
        tasks[-1].append(members)
    matches: dict[int, tuple[int, int]] = {}
    verdicts: Verdicts = {}
    for results in workers.map(_settle_all, list(filter(None, tasks)), "Comparing pixels"):
        for index, found, turn, answers in results:
            matches[index], verdicts[pictures[index].sha256] = (found, turn), answers
    pairs = [matches.get(index, (index, 0)) for index in leader]
    return Copies([found for found, _ in pairs], [turn for _, turn in pairs], similar, verdicts)


def _families(
    similar: Pairs, signatures: np.ndarray
) -> tuple[list[list[int]], dict[int, list[int]]]:
    """Sets of pictures joined by suspect pairs, and each picture's own suspects."""
    sets, neighbours = DisjointSets(len(signatures)), defaultdict(list)
    crowded = len(signatures)
    while True:
        suspect = similar.score >= SUSPECT
        for a, b in zip(similar.first[suspect].tolist(), similar.second[suspect].tolist()):
            sets.join(a, b)
            neighbours[a].append(b)
            neighbours[b].append(a)
        families = sets.sets(sorted(neighbours))
        # With many copies of one picture, the cap on neighbours can leave them in several sets.
        heads = [family[0] for family in families if len(family) > NEIGHBOURS]
        if not 1 < len(heads) < crowded:
            return families, neighbours
        crowded, similar = len(heads), similar_pairs(signatures, np.array(heads), SUSPECT)


def _settle_all(families: list[list[_Member]]) -> list[tuple[int, int, int, dict[str, bool]]]:
    for family in families:
        _settle(family)
    return [(m.index, m.leader, m.turn, m.verdicts) for family in families for m in family]


def _settle(family: list[_Member]) -> None:
    members = {member.index: member for member in family}
    recent: dict[int, None] = {}

    @lru_cache(maxsize=TRIES + 1)
    def pixels(index: int) -> np.ndarray:
        return decode_upright_luma(members[index].image.read())

    for member in family:
        member.leader = member.index
        near = (members[index].leader for index in member.neighbours)
        options = [i for i in dict.fromkeys([*near, *recent]) if i >= 0]
        for index, turn in _most_similar(member, [members[index] for index in options]):
            other = members[index].sha256
            if other not in member.verdicts:
                try:
                    turned = turn_pixels(pixels(member.index), turn)
                    member.verdicts[other] = same_picture(pixels(index), turned)
                except BadInput:
                    continue  # gone since the scan; in doubt, both stay
            if member.verdicts[other]:
                member.leader, member.turn = index, turn
                break
        recent.pop(member.leader, None)
        recent[member.leader] = None
        if len(recent) > _RECENT:
            del recent[next(iter(recent))]


def _most_similar(member: _Member, options: list[_Member]) -> list[tuple[int, int]]:
    if not options:
        return []
    theirs = np.frombuffer(b"".join(option.signature for option in options), np.int8)
    own = np.frombuffer(member.signature * len(options), np.int8)
    scores, turns = similarity(theirs.reshape(-1, SIDE, SIDE), own.reshape(-1, SIDE, SIDE))
    ranked = sorted(
        zip(scores.tolist(), options, turns.tolist()), key=lambda e: (-e[0], e[1].sha256)
    )
    return [(option.index, turn) for score, option, turn in ranked[:TRIES] if score >= SUSPECT]
