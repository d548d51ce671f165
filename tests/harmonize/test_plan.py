"""Dealing and cutting, on rows that are only facts and links."""

from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from structdamage.harmonize.splitting.dealing import SHARES, Group, deal
from structdamage.harmonize.splitting.facts import Facts, Stratum
from structdamage.harmonize.splitting.plan import plan_splits
from structdamage.matching.links import PROOF, Kind, Link

SIDE = 100


def row(*classes, source="a", earlier=()):
    strata = tuple(Stratum(source, name) for name in ("all", *classes))
    return Facts(source=source, strata=strata, size_wh=(SIDE, SIDE), earlier=earlier)


def shifted(first, second, x, y=0, kind=Kind.OVERLAP):
    return Link(first, second, kind, transform=(1, 0, -x, 0, 1, -y))


def splits_of(facts, links):
    plan = plan_splits(facts, [str(number) for number in range(len(facts))], links)
    return [plan.grouping.group_of(number).split for number in range(len(facts))]


def shares_of(splits):
    counts = Counter(split for split in splits if split != "buffer")
    return [counts[split] / counts.total() for split in SHARES]


def drive(frames, step, linked):
    """Each frame overlaps SIDE / step others, but is linked to only the next few."""
    return [
        shifted(first, first + ahead, ahead * step)
        for ahead in range(1, linked + 1)
        for first in range(frames - ahead)
    ]


def assert_sides_share_no_pixel(splits, places):
    kept = [(split, x, y) for split, (x, y) in zip(splits, places) if split != "buffer"]
    for split, x, y in (entry for entry in kept if entry[0] != "train"):
        near = {s for s, u, v in kept if abs(u - x) < 0.95 * SIDE and abs(v - y) < 0.95 * SIDE}
        assert near == {split}


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 12)), min_size=1, max_size=150))
def test_each_source_is_within_two_groups_of_its_shares_whatever_the_order(sizes):
    def dealt(order):
        groups = [
            Group(f"{number:04}", {Stratum(source, "all"): size})
            for number, (source, size) in enumerate(sizes)
        ]
        return deal(groups[::order]), groups

    counts, groups = dealt(1)
    assert groups == dealt(-1)[1]
    for stratum, rows in counts.items():
        own = [size for source, size in sizes if source == stratum.source]
        for split, share in SHARES.items():
            assert abs(rows[split] - share * sum(own)) <= 2 * max(own)
        assert len(own) < 3 or all(rows.values())


@given(
    st.lists(st.sampled_from(["crack", "undamaged"]), min_size=2, max_size=60),
    st.lists(st.tuples(st.integers(0, 59), st.integers(0, 59), st.sampled_from(Kind)), max_size=80),
)
def test_proof_never_crosses_splits(classes, pairs):
    links = [
        shifted(a % len(classes), b % len(classes), 50, kind=kind) for a, b, kind in pairs if a != b
    ]
    splits = splits_of([row(name) for name in classes], links)
    for link in links:
        ends = {splits[link.first], splits[link.second]}
        if link.kind in PROOF:
            assert len(ends - {"buffer"}) <= 1


def test_a_drive_is_cut_with_a_seam_as_wide_as_frames_overlap():
    splits = splits_of([row("crack")] * 1000, drive(1000, step=10, linked=2))
    assert shares_of(splits) == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert 0 < splits.count("buffer") < 30
    assert_sides_share_no_pixel(splits, [(10 * frame, 0) for frame in range(1000)])


def test_a_cut_finds_the_class_that_lies_in_the_middle_of_a_drive():
    facts = [row("crack" if 1000 < frame < 1600 else "undamaged") for frame in range(3000)]
    splits = splits_of(facts, drive(3000, step=40, linked=2))
    assert shares_of(splits[1001:1600]) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert shares_of(splits[:1001] + splits[1600:]) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)


def test_a_cut_goes_where_fewest_links_cross():
    weak = (95, 904)
    links = [
        link
        for link in drive(1000, step=25, linked=3)
        if link.second - link.first == 1 or not any(link.first < at <= link.second for at in weak)
    ]
    splits = splits_of([row()] * 1000, links)
    assert splits[:95] == [splits[0]] * 95
    assert splits[904:] == [splits[-1]] * 96
    assert (splits[95], splits[903]) == ("buffer", "buffer")


def test_a_mosaic_loses_two_corners():
    places = [(60 * x, 60 * y) for y in range(40) for x in range(40)]
    links = [shifted(n, n + 1, 60) for n in range(1600) if n % 40 < 39]
    links += [shifted(n, n + 40, 0, 60) for n in range(1560)]
    splits = splits_of([row()] * 1600, links)
    assert shares_of(splits) == pytest.approx([0.8, 0.1, 0.1], abs=0.02)
    assert splits.count("buffer") <= 80
    assert_sides_share_no_pixel(splits, places)


@pytest.mark.parametrize("photos, buffered", [(1, 1), (3, 0), (10, 0)])
def test_tiles_leave_their_photo_only_where_there_are_too_few_photos(photos, buffered):
    links = [
        Link(photos + tile, tile % photos, Kind.CROP, transform=(0.01, 0, 0, 0, 0.01, 0))
        for tile in range(300)
    ]
    splits = splits_of([row()] * (photos + 300), links)
    assert splits[:photos].count("buffer") == splits.count("buffer") == buffered
    assert set(splits) >= set(SHARES)


def test_overlapping_photos_lose_only_the_tiles_on_the_seam():
    links = [Link(n, n + 1, Kind.NAMED) for n in range(500) if n % 50 < 49]
    links += [shifted(photo + 40, photo + 60, 50) for photo in range(0, 450, 50)]
    plan = plan_splits([row()] * 500, [str(n) for n in range(500)], links)
    groups = [plan.grouping.group_of(n) for n in range(500)]
    assert shares_of([group.split for group in groups]) == pytest.approx([0.8, 0.1, 0.1], abs=0.01)
    assert sum(group.split == "buffer" for group in groups) == 2
    for photo in range(0, 500, 50):
        assert len({g.name for g in groups[photo : photo + 50] if g.split != "buffer"}) == 1


def test_frames_that_all_overlap_stay_together():
    assert set(splits_of([row()] * 200, drive(200, step=0.1, linked=2))) == {"train"}


def test_a_cut_stays_where_it_was_when_the_drive_grows():
    before = splits_of([row()] * 500, drive(500, step=25, linked=3))
    facts = [row(earlier=(split,)) for split in before] + [row()] * 20
    after = splits_of(facts, drive(520, step=25, linked=3))
    assert after[:500] == before
    assert_sides_share_no_pixel(after, [(25 * frame, 0) for frame in range(520)])


def test_blocks_that_copies_join_are_followed_only_while_the_splits_stay_usable():
    links = [Link(n, n + 1, Kind.NEIGHBOUR) for n in range(2000) if n % 100 < 99]
    links += [Link(n, n + 150, Kind.COPY) for n in range(0, 1800, 100)]
    splits = splits_of([row("undamaged")] * 2000, links)
    assert shares_of(splits) == pytest.approx([0.8, 0.1, 0.1], abs=0.03)
    assert sum(splits[link.first] != splits[link.second] for link in links) < 20


def test_a_look_alike_counts_the_group_that_it_brings_along():
    links = [Link(n, n + 1, Kind.NAMED) for n in range(3000) if n % 30 < 29]
    links += [Link(n, n + 30, Kind.LOOK_ALIKE, 0.6) for n in range(0, 2970, 30)]
    plan = plan_splits([row()] * 3000, [str(n) for n in range(3000)], links)
    assert len(plan.grouping.groups) == 100
