"""Splits: by group, in proportion, and stable."""

from collections import Counter

import numpy as np
from helpers import build, build_own, photo, tiles, within
from hypothesis import given
from hypothesis import strategies as st

from structdamage.harmonize.splitting.balanced import most_varied
from structdamage.harmonize.splitting.splits import SHARES, Group, assign_splits


def assigned(sizes, order=1):
    groups = [
        Group(f"{n:04}", [(source,)] * size, set(), set()) for n, (source, size) in enumerate(sizes)
    ]
    assign_splits(groups[::order])
    return groups


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(1, 12)), min_size=1, max_size=150))
def test_each_source_is_within_one_group_of_its_shares_whatever_the_order(sizes):
    groups = assigned(sizes)
    assert groups == assigned(sizes, -1)
    for source in {source for source, _ in sizes}:
        own = [group for group in groups if group.strata[0] == (source,)]
        counts = Counter(group.split for group in own for _ in group.strata)
        largest = max(len(group.strata) for group in own)
        assert all(
            abs(counts[s] - share * counts.total()) <= 2 * largest for s, share in SHARES.items()
        )
        assert len(own) < 3 or len(counts) == 3


def test_strata_are_split_alike(tmp_path):
    counts = Counter(
        (row.damaged, row.split) for row in build_own(tmp_path, tiles(range(100))).rows.values()
    )
    assert counts == {(d, s): 50 * share for d in (True, False) for s, share in SHARES.items()}


def test_named_groups_are_never_cut(tmp_path):
    files = {f"crack/wall{n // 4}_{n}.jpg": photo(n) for n in range(48)}
    rows = build_own(tmp_path, files, "group = 'wall(\\d+)'").rows.values()
    assert len({(row.source_path.split("_")[0], row.group, row.split) for row in rows}) == 12
    assert {row.split for row in rows} == set(SHARES)


def test_rows_stay_put_when_photos_and_sources_are_added_or_renamed(tmp_path):
    before = {
        row.source_sha256: row.split for row in build_own(tmp_path, tiles(range(30))).rows.values()
    }
    (tmp_path / "raw/mine/Cracked").rename(tmp_path / "raw/mine/crack")
    built = build(
        tmp_path, within("mine", tiles(range(30, 60))) | within("more", tiles(range(60, 90)))
    )
    after = {row.source_sha256: row.split for row in built.rows.values()}
    assert before.items() < after.items() and not built.result.moved
    assert (
        build(tmp_path, resplit=True).rows
        == build(
            tmp_path / "new",
            within("mine", {})
            | {
                p.relative_to(tmp_path / "raw").as_posix(): p.read_bytes()
                for p in (tmp_path / "raw").rglob("*.jpg")
            },
        ).rows
    )


def test_new_evidence_sends_joined_groups_to_train_and_says_so(tmp_path):
    rows = build_own(tmp_path, tiles(range(20))).rows.values()
    test, validation = (
        next(r for r in rows if r.split == split) for split in ("test", "validation")
    )
    copies = {f"wall/{n}.jpg": row.image["bytes"] for n, row in enumerate((test, validation))}
    built = build(tmp_path, within("survey", copies | {"source.toml": 'group = "folder"'}))
    assert built.rows[test.id].split == built.rows[validation.id].split == "train"
    assert built.result.moved == {
        test.id: ("test", "train"),
        validation.id: ("validation", "train"),
    }


def test_a_pinned_split_takes_its_copies_along(tmp_path):
    files = within("mine", tiles(range(20))) | within(
        "exam", tiles([3]) | {"source.toml": 'split = "test"'}
    )
    assert build(tmp_path, files).manifest["mine/Cracked/3.jpg"].split == "test"


def test_official_splits_merge_nothing_and_report_their_leaks(tmp_path):
    files = within("train", tiles(range(5))) | within("test", tiles(range(4, 7)))
    built = build_own(tmp_path, files, splits="official")
    assert [row.split == row.source_split for row in built.rows.values()] == [True] * 8
    assert built.info["leaks"] == [
        {"source": "mine", "split": "test", "images": 3, "copies": 1, "related": 0}
    ]
    assert len(build(tmp_path).rows) == 8  # the mode is remembered
    assert len(build(tmp_path, splits="grouped").rows) == 7


def test_the_balanced_subset_is_damaged_unflagged_and_varied(tmp_path):
    files = tiles(range(6)) | {"Cracked/black.png": np.zeros((64, 64), np.uint8)}
    rows = build_own(tmp_path, files, 'surface = "tile"').rows.values()
    assert sorted(row.source_path for row in rows if row.balanced) == sorted(tiles([1, 3, 5]))
    hashes = np.array([0, 1, 3, 2**64 - 1, 2**64 - 2, 2**32 - 1], np.uint64)
    assert most_varied(hashes, 3) == [0, 3, 5]
