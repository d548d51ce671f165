"""From matched points to the pairs of pictures that are worth a check on pixels."""

from typing import NamedTuple

import numpy as np

from structdamage.matching.tracing.search import MAX_DISTANCE

CANDIDATE = np.dtype(
    [
        ("picture", np.int32, 2),
        ("score", np.float32),
        ("transform", np.float64, (2, 3)),  # from the first picture's pixels to the second's
    ]
)
ONE_MATCH = 1  # the highest score without a second match; each further one adds 1
# Thin overlaps have few points. One match is enough if it is very near, or if it says that the
# pictures lie edge to edge at one scale and brightness, as tiles do.
_ALONE_UP_TO = 10
_SQUARE_ON_SLACK = 0.2
_PEERS = (1, 2, 3, 5)  # each match is compared with those this far down its pair's list
_POSITION_SLACK = 0.3  # of the distance between two points
_FRAME_SLACK = 0.5
_DISTINCT_FROM = 5  # level pixels; nearer points are one spot, seen at two levels
_FRAME_WEIGHT = 4
_FIT_SLACK = 3  # level pixels
_PER_PICTURE = 8
_PARENT_FROM = 3  # times the area
_MATCHES_AT_ONCE = 200_000


class _Matches(NamedTuple):
    """Sorted by pair of pictures, and within it the nearest first."""

    pair: np.ndarray  # numbered from 0
    first_xy: np.ndarray
    second_xy: np.ndarray
    first_frame: np.ndarray
    second_frame: np.ndarray
    linear: np.ndarray  # the transform that this match alone suggests, without its shift
    pixel: np.ndarray  # the size of the second point's level pixels


def candidates(matches: np.ndarray) -> np.ndarray:
    """A `CANDIDATE` for each pair of pictures whose `MATCH`es agree on a transform."""
    keys = matches["picture"][:, 0].astype(np.int64) << 32 | matches["picture"][:, 1]
    # With the position too, the order does not depend on how the search was shared out.
    place = matches["xy"].reshape(-1, 4) @ np.array([1, 1e-2, 1e-4, 1e-6])
    order = np.lexsort((place, matches["distance"], keys))
    keys = keys[order]
    is_repeat = keys[1:] == keys[:-1]
    has_company = np.append(is_repeat, False) | np.append(False, is_repeat)
    may_stand_alone = matches["is_as_bright"] | (matches["distance"] <= _ALONE_UP_TO)
    is_useful = has_company[: len(keys)] | may_stand_alone[order]
    order = order[is_useful]
    keys = keys[is_useful]

    found = [np.empty(0, CANDIDATE)]
    start = 0
    while start < len(keys):
        last_key = keys[min(start + _MATCHES_AT_ONCE, len(keys)) - 1]
        end = int(np.searchsorted(keys, last_key, side="right"))
        found.append(_vote(matches.take(order[start:end]), keys[start:end]))
        start = end
    return np.concatenate(found)


def _vote(records: np.ndarray, keys: np.ndarray) -> np.ndarray:
    is_start = np.diff(keys, prepend=-1) > 0
    starts = np.flatnonzero(is_start)
    frames = records["frame"].astype(np.float32)
    matches = _Matches(
        pair=np.cumsum(is_start) - 1,
        first_xy=records["xy"][:, 0],
        second_xy=records["xy"][:, 1],
        first_frame=frames[:, 0],
        second_frame=frames[:, 1],
        linear=frames[:, 1] @ _inverted(frames[:, 0]),
        pixel=np.sqrt(np.abs(_determinants(frames[:, 1]))),
    )
    seeds = _best_supported(matches, starts)
    everyone = np.arange(len(keys))
    agrees, is_distinct = _agree(matches, seeds[matches.pair], everyone)
    support = np.add.reduceat(agrees & is_distinct, starts, dtype=np.int32)
    seed_distance = records["distance"][seeds]

    seed_linear = matches.linear[seeds]
    square_on = np.rint(seed_linear)
    is_tiling = _lengths(seed_linear - square_on) < _SQUARE_ON_SLACK
    is_tiling &= (np.abs(square_on).sum(axis=(1, 2)) == 2) & (_determinants(square_on) != 0)
    is_tiling &= records["is_as_bright"][seeds]
    is_candidate = (support > 0) | is_tiling | (seed_distance <= _ALONE_UP_TO)
    # A few matches tell the angle and the scale less exactly than this assumption does.
    is_snapped = (is_tiling & (support == 0))[matches.pair]
    snapped_frames = square_on[matches.pair[is_snapped]] @ matches.first_frame[is_snapped]
    matches.second_frame[is_snapped] = snapped_frames
    result = np.empty(int(is_candidate.sum()), CANDIDATE)
    result["picture"] = records["picture"][starts[is_candidate]]
    result["score"] = (support + 1 - seed_distance / (MAX_DISTANCE + 1))[is_candidate]
    inliers = np.flatnonzero(agrees & is_candidate[matches.pair])
    if len(inliers):
        result["transform"] = _robust_fit(_Matches(*(column[inliers] for column in matches)))
    return result


def _best_supported(matches: _Matches, starts: np.ndarray) -> np.ndarray:
    """For each pair, the match that most of its peers agree with."""
    votes = np.zeros(len(matches.pair), np.int32)
    for step in _PEERS:
        first = np.flatnonzero(matches.pair[step:] == matches.pair[:-step])
        agrees, is_distinct = _agree(matches, first, first + step)
        backed = first[agrees & is_distinct]
        votes[backed] += 1
        votes[backed + step] += 1
    return np.lexsort((-votes, matches.pair))[starts]


def _agree(matches: _Matches, one: np.ndarray, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each `other` match fits the transform of `one`, and whether it is another spot."""
    linear = matches.linear[one]
    step_in_first = matches.first_xy[other] - matches.first_xy[one]
    step_in_second = matches.second_xy[other] - matches.second_xy[one]
    miss = _lengths(np.einsum("nij,nj->ni", linear, step_in_first) - step_in_second)
    distance = _lengths(step_in_second)
    pixel = matches.pixel[one]
    is_in_place = miss < _POSITION_SLACK * distance + pixel
    is_turned_alike = _lengths(linear - matches.linear[other]) < _FRAME_SLACK * _lengths(linear)
    return is_in_place & is_turned_alike, distance > _DISTINCT_FROM * pixel


def _robust_fit(matches: _Matches) -> np.ndarray:
    """An affine transform for each pair, fitted again with less weight on what it missed."""
    is_start = np.diff(matches.pair, prepend=-1) > 0
    starts = np.flatnonzero(is_start)
    pair = np.cumsum(is_start) - 1
    # A match is three equations: its position, and its two axes. So one match is enough.
    given = np.zeros((len(pair), 3, 3))
    given[:, :2, 0] = matches.first_xy
    given[:, 2, 0] = 1
    given[:, :2, 1:] = _FRAME_WEIGHT * matches.first_frame
    wanted = np.dstack([matches.second_xy, _FRAME_WEIGHT * matches.second_frame])
    normal = given @ given.transpose(0, 2, 1)
    moment = given @ wanted.transpose(0, 2, 1)

    weight = np.ones((len(pair), 1, 1))
    for _ in range(2):
        solution = np.linalg.solve(
            np.add.reduceat(weight * normal, starts), np.add.reduceat(weight * moment, starts)
        )
        miss = _lengths(np.einsum("nji,nj->ni", solution[pair], given[:, :, 0]) - matches.second_xy)
        weight = (1 / (1 + (miss / (_FIT_SLACK * matches.pixel)) ** 4) + 1e-6)[:, None, None]
    return solution.transpose(0, 2, 1)


def best_for_each_picture(
    found: np.ndarray, source_of: np.ndarray, area_of: np.ndarray
) -> np.ndarray:
    """A few from each source, and a few larger views, so that siblings crowd out no parent."""
    found = found[np.lexsort(found["picture"].T[::-1])]
    first, second = found["picture"].T.astype(np.int64)
    first_area = area_of[first] * np.abs(_determinants(found["transform"]))
    lists = np.concatenate(
        [
            first << 32 | source_of[second] << 1 | (area_of[second] > _PARENT_FROM * first_area),
            second << 32 | source_of[first] << 1 | (first_area > _PARENT_FROM * area_of[second]),
        ]
    )
    order = np.lexsort((-np.tile(found["score"], 2), lists))
    lists = lists[order]
    rank = np.arange(len(lists)) - np.searchsorted(lists, lists)
    return found[np.unique(order[rank < _PER_PICTURE] % max(len(found), 1))]


def _lengths(vectors: np.ndarray) -> np.ndarray:
    flat = vectors.reshape(len(vectors), np.prod(vectors.shape[1:]))
    return np.sqrt(np.einsum("ij,ij->i", flat, flat))


def _determinants(matrices: np.ndarray) -> np.ndarray:
    return matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] * matrices[:, 1, 0]


def _inverted(matrices: np.ndarray) -> np.ndarray:
    """Of 2x2 matrices; NumPy's general routine takes ten times as long."""
    adjugate = matrices[:, ::-1, ::-1].transpose(0, 2, 1) * np.array([[1, -1], [-1, 1]], np.float32)
    return adjugate / _determinants(matrices)[:, None, None]
