"""What links do to a build: its splits, its terms, and the next build."""

import shutil
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
import pytest
from helpers import build, build_own, contents, encode, photo, textured, within, write

import structdamage
from structdamage.matching.tracing import store

BY = {"source.toml": 'license = "CC-BY-4.0"'}
NC = {"source.toml": 'license = "CC-BY-NC-4.0"'}
PHOTOS = [textured(seed, (400, 300)) for seed in range(12)]


def photos(folder="crack"):
    return {f"{folder}/{n}.png": pixels for n, pixels in enumerate(PHOTOS)}


def crop(number, x=0):
    return PHOTOS[number][100:228, x : x + 128]


def crops(folder="crack"):
    return {f"{folder}/{n}-{x}.png": crop(n, x) for n in range(12) for x in (0, 200)}


def links(built):
    return pq.read_table(built.out / "links.parquet").to_pylist()


def test_tiles_take_the_split_and_the_terms_of_their_photo(tmp_path):
    built = build(tmp_path, within("photos", photos() | NC) | within("tiles", crops() | BY))
    assert len(built.rows) == 36
    assert len(links(built)) == 24
    for link in links(built):
        tile, parent = built.rows[link["first_id"]], built.rows[link["second_id"]]
        number, x = tile.source_path.removesuffix(".png").split("-")
        assert (link["kind"], parent.source_path) == ("crop", f"{number}.png")
        assert link["transform"] == pytest.approx([1, 0, int(x), 0, 1, 100], abs=0.7)
        assert (tile.split, tile.group) == (parent.split, parent.group)
        assert (tile.license, tile.commercial_use) == ("CC-BY-4.0 AND CC-BY-NC-4.0", False)
        assert (tile.attribution, parent.license) == ("tiles; photos", "CC-BY-NC-4.0")
    assert {row.split for row in built.rows.values()} == {"train", "validation", "test"}
    assert "licence claim of tiles is suspect: 24 of its 24 pictures" in built.advice
    findings = structdamage.audit(built.out, id="tiles/crack/0-0.png", use="commercial")
    assert findings.allowed is False
    assert "suspect" in findings.findings[0].conflicts[0]


def test_a_crop_does_not_tighten_its_photo(tmp_path):
    built = build(tmp_path, within("photos", photos() | BY) | within("tiles", crops() | NC))
    assert {row.license for row in built.rows.values() if row.source == "photos"} == {"CC-BY-4.0"}
    assert "suspect" not in built.advice


def test_a_collage_takes_the_publishers_terms_and_never_gives_its_own(tmp_path):
    files = {"metu/Positive/00001.jpg": encode(crop(0), "JPEG", quality=95)}
    built = build(tmp_path, files | within("mine", {"crack/all.png": PHOTOS[0]} | NC))
    assert built.rows["metu/Positive/00001.jpg"].license == "CC-BY-4.0"
    assert built["crack/all.png"].license == "CC-BY-4.0 AND CC-BY-NC-4.0"


def test_an_unmerged_copy_takes_the_publishers_terms(tmp_path):
    files = {"crackforest/image/201.jpg": photo(1)} | within("mine", {"1.jpg": photo(1)} | BY)
    assert not build(tmp_path, files, splits="official")["1.jpg"].commercial_use


def test_without_tracing_the_card_says_so_and_known_links_stay(tmp_path):
    files = within("photos", photos() | NC) | within("tiles", crops() | BY)
    untraced = build(tmp_path, files, trace=False)
    assert links(untraced) == []
    assert "--no-trace" in (untraced.out / "README.md").read_text()
    assert len(links(build(tmp_path))) == 24
    assert "--no-trace" not in (untraced.out / "README.md").read_text()
    again = build(tmp_path, {"tiles/crack/new.jpg": photo(99)}, trace=False)
    assert not again.rows["tiles/crack/0-0.png"].commercial_use


def test_a_later_build_describes_only_new_pictures_and_finds_the_same_links(tmp_path, monkeypatch):
    files = photos() | crops()
    late = {name: files.pop(name) for name in ("crack/3.png", "crack/5-200.png")}
    build_own(tmp_path, files)
    log = tmp_path / "described"

    def counted(*arguments, describe=store.describe):
        with log.open("a") as file:
            file.write(".")
        return describe(*arguments)

    monkeypatch.setattr(store, "describe", counted)
    grown = build_own(tmp_path, late)
    assert len(log.read_text()) == 2
    assert links(grown) == links(build_own(tmp_path / "clean", files | late))


def test_the_result_depends_neither_on_the_workers_nor_on_the_cache(tmp_path):
    one = build_own(tmp_path / "one", photos() | crops(), workers=1)
    before = contents(one.out)
    assert contents(build_own(tmp_path / "three", photos() | crops(), workers=3).out) == before
    shutil.rmtree(one.out / ".cache")
    assert contents(build(tmp_path / "one").out) == before


def test_roboflows_names_are_proof(tmp_path):
    files = {f"crack/p{n // 3}_jpg.rf.{n:032x}.jpg": photo(n) for n in range(60)}
    rows = build_own(tmp_path, files).rows.values()
    assert len({(row.source_path.split(".rf.")[0], row.group, row.split) for row in rows}) == 20
    assert Counter(row.split for row in rows) == {"train": 48, "validation": 6, "test": 6}


def test_a_drive_gets_a_buffer_that_the_next_build_keeps(tmp_path):
    road = np.hstack([textured(seed, (400, 160)) for seed in range(100, 112)])
    starts = range(0, road.shape[1] - 160, 40)
    built = build_own(tmp_path, {f"crack/{x}.png": road[:, x : x + 160] for x in starts})
    split_at = {x: built[f"crack/{x}.png"].split for x in starts}
    counts = Counter(split_at.values())
    assert min(counts["validation"], counts["test"]) >= 10
    assert 0 < counts["buffer"] <= 8
    for x in starts:
        overlapping = {split_at[other] for other in starts if 0 <= other - x < 160}
        assert split_at[x] == "buffer" or overlapping <= {split_at[x], "buffer"}
    assert len({(row.group, row.split) for row in built.rows.values()}) == len(
        {row.group for row in built.rows.values()}
    )
    assert not build_own(tmp_path, {"crack/elsewhere.jpg": photo(1)}).result.moved


def test_the_leak_table_counts_overlaps(tmp_path):
    files = within("train", photos()) | within("test", crops() | {"crack/new.jpg": photo(99)})
    (leak,) = build_own(tmp_path, files).result.leaks
    assert (leak.images, leak.copies, leak.related, leak.overlapping) == (25, 0, 24, 24)


@pytest.mark.parametrize("has_cache", [True, False])
def test_audit_and_dedup_find_the_parent_of_a_crop(tmp_path, has_cache):
    out = build(tmp_path, within("photos", photos() | BY)).out
    if not has_cache:
        shutil.rmtree(out / ".cache")
    half = np.hstack([crop(4, 272), textured(50, (128, 128))])
    write(tmp_path / "new", {"crop.png": crop(7, 90)[:, ::-1].copy(), "half.png": half[:, :140]})
    result = structdamage.audit(out, image=tmp_path / "new/crop.png", use="commercial")
    assert [(f.id, f.match) for f in result.findings] == [("photos/crack/7.png", "crop")]
    assert result.related[0].box == pytest.approx([90, 100, 128, 128], abs=1)
    assert result.allowed

    write(tmp_path / "new", {"half.png": half})
    result = structdamage.audit(out, image=tmp_path / "new/half.png", use="commercial")
    assert [finding.match for finding in result.findings] == ["overlap"]
    assert result.allowed is False  # the terms of its other half are unknown

    found = structdamage.dedup(tmp_path / "new", against=out)
    assert {each.second for each in found.related} == {"photos/crack/4.png", "photos/crack/7.png"}
    assert found.held == []


def test_a_group_is_never_named_after_a_private_row(tmp_path):
    public = within("photos", {"crack/0.png": PHOTOS[0]} | BY)
    alone = build(tmp_path / "alone", public).rows["photos/crack/0.png"]
    beside = build(tmp_path, public | {"a-private/crack/x.png": crop(0)}).rows
    assert (
        beside["photos/crack/0.png"].group == beside["a-private/crack/x.png"].group == alone.group
    )
