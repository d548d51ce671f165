"""Scores are chances: low where nothing can be told, and never helped by a row's own group."""

from types import SimpleNamespace

import numpy as np
import pytest

from structdamage.reviewing.classes import check
from structdamage.reviewing.doubts import Doubt, Kind, highest_chances, ranked
from structdamage.reviewing.drawings.decoys import decoys_of
from structdamage.reviewing.drawings.fit import measure_fit
from structdamage.reviewing.drawings.grid import Drawing, grid_size
from structdamage.reviewing.drawings.verdict import chances_of_error
from structdamage.reviewing.folds import deal_folds
from structdamage.taxonomy import IDS, SURFACES

CRACK, POTHOLE = IDS["crack"], IDS["pothole"]


def row(number, types=(), source="mine", surface=None, group=None):
    return SimpleNamespace(
        id=f"{source}/{number}",
        source=source,
        picture_key=f"{source}/{number}",
        group=str(number if group is None else group),
        surface=surface,
        damaged=bool(types),
        damage_types=list(types),
        annotated_for=[CRACK, POTHOLE],
        has_drawing=False,
    )


def doubts(rows, looks):
    """Rows with the same number in `looks` resemble each other."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(max(looks) + 1, 40))[looks] + rng.normal(0, 0.4, (len(rows), 40))
    by_id = {each.id: vector for each, vector in zip(rows, vectors)}
    return list(check.cross_validated(rows, SimpleNamespace(of_pictures=lambda _: by_id)))


def test_a_wrong_kind_of_damage():
    rows = [row(n, [POTHOLE if n % 2 or n == 10 else CRACK]) for n in range(80)]
    (suspect,) = ranked(doubts(rows, [n % 2 for n in range(80)]))
    assert suspect.id == "mine/10"
    assert {reason.detail for reason in suspect.reasons} == {
        "labelled pothole, but seems not to show it",
        "not labelled crack, but seems to show it",
    }


def test_a_wrong_surface_is_offered_the_right_one():
    rows = [row(n, source=f"s{n % 3}", surface=0 if n == 7 else n % 3) for n in range(90)]
    (suspect,) = ranked(doubts(rows, [n % 3 for n in range(90)]))
    assert (suspect.id, suspect.suggested_label) == ("s1/7", SURFACES[1])


def test_a_source_of_one_class_learns_from_the_others():
    rows = [row(n, [CRACK] * (n % 2)) for n in range(80)] + [row(n, [], "new") for n in range(10)]
    (suspect,) = ranked(doubts(rows, [n % 2 for n in range(80)] + [1] + [0] * 9))
    assert suspect.id == "new/0"


@pytest.mark.parametrize("every", [2, 10, 40])
def test_labels_that_cannot_be_learned_raise_no_alarm(every):
    rows = [row(n, [CRACK] * (n % every == 0)) for n in range(400)]
    assert max(highest_chances(doubts(rows, [0] * 400)).values()) < 0.5


def test_a_group_cannot_vouch_for_itself():
    rows = [row(n, [CRACK] * (n % 2)) for n in range(120)]
    rows += [row(n, [CRACK], group="one photo") for n in range(120, 125)]
    suspects = ranked(doubts(rows, [n % 2 for n in range(120)] + [0] * 5))
    assert {suspect.id for suspect in suspects} == {each.id for each in rows[120:]}


def test_folds_keep_groups_whole_but_for_one_that_is_most_of_the_rows():
    rows = [row(n, group=max(n // 5, 11)) for n in range(100)]
    folds = deal_folds(rows, 4)
    assert all(len(set(folds[start : start + 5])) == 1 for start in range(60, 100, 5))
    assert np.bincount(folds).tolist() == [25] * 4


def test_masks_raise_no_alarm_where_no_damage_can_be_seen():
    rng = np.random.default_rng(0)
    drawings = []
    for _ in range(60):
        marked = np.zeros((24, 32), bool)
        marked[rng.integers(24), : rng.integers(10, 32)] = True
        drawings.append(Drawing(marked, ignored=np.zeros_like(marked)))
    fits, decoys = [], []
    for drawing, stranger in zip(drawings, drawings[::-1]):
        noise = rng.random((24, 32), np.float32) / 4
        fits.append(measure_fit(noise, drawing))
        for decoy in decoys_of(drawing, stranger, rng):
            decoys.append(measure_fit(noise, decoy))
    assert chances_of_error(fits, decoys=decoys).max() < 0.2


def test_damage_under_ignored_pixels_is_not_missed():
    evidence = np.zeros((20, 20), np.float32)
    evidence[5] = 1
    nothing = np.zeros((20, 20), bool)
    assert measure_fit(evidence, Drawing(nothing, ignored=nothing)).missed == 1
    assert measure_fit(evidence, Drawing(nothing, ignored=evidence > 0)).missed == 0


@pytest.mark.parametrize(
    ("size_wh", "expected"), [((256, 256), (64, 64)), ((4000, 3000), (160, 120)), ((9, 5), (8, 8))]
)
def test_the_grid(size_wh, expected):
    assert grid_size(size_wh) == expected


def test_of_several_overlaps_only_the_strongest_is_worded():
    found = [
        Doubt(row_id="a", chance=chance, kind=kind, detail=detail)
        for chance, kind, detail in [
            (0.5, Kind.OVERLAP, "b"),
            (0.9, Kind.OVERLAP, "c"),
            (0.4, Kind.ODD_BOX, "d"),
            (0.3, Kind.ODD_BOX, "e"),
        ]
    ]
    (suspect,) = ranked(found)
    assert [reason.detail for reason in suspect.reasons] == ["c", "d", "e"]
