"""`exclude` withdraws a picture by its content, and a changed source.toml always counts."""

import io
import shutil

import cv2
import pytest
from helpers import build, build_own, contents, encode, photo, textured, tiles, within, write
from PIL import Image

SECRET = textured(1, (400, 300))
TURNED = cv2.warpAffine(SECRET, cv2.getRotationMatrix2D((200, 150), 12, 1.1), (400, 300))
FAMILY = {
    "Cracked/secret.png": SECRET,
    "Cracked/copy.jpg": encode(SECRET[:, ::-1].copy(), "JPEG"),
    "Uncracked/crop.png": SECRET[50:200, 100:260],
    "Cracked/turned.png": TURNED,
}
OTHERS = tiles(range(10, 16))
NAMED = 'license = "CC-BY-NC-4.0"\nexclude = ["Cracked/secret.png"]'


def paths(built, source="mine"):
    return {row.source_path for row in built.rows.values() if row.source == source}


@pytest.mark.parametrize("trace", [True, False])
@pytest.mark.parametrize("built_before", [True, False])
def test_a_named_file_takes_its_copies_crops_and_versions_along(tmp_path, built_before, trace):
    if built_before:
        build_own(tmp_path, FAMILY | OTHERS)
    built = build_own(tmp_path, FAMILY | OTHERS, NAMED, trace=trace)
    assert paths(built) == set(OTHERS)
    assert {path: built.entry(path).reason.partition(" Cracked/")[0] for path in FAMILY} == {
        "Cracked/secret.png": "excluded: by source.toml",
        "Cracked/copy.jpg": "withdrawn: a copy of",
        "Uncracked/crop.png": "withdrawn: cut from",
        "Cracked/turned.png": "withdrawn: a version of",
    }
    assert {built.entry(path).status for path in FAMILY} == {"rejected"}
    assert "also withdraws these copies, crops and versions: Cracked/copy.jpg" in built.advice


@pytest.mark.parametrize("fate", ["renamed", "converted", "deleted"])
def test_it_stays_withdrawn_whatever_becomes_of_its_file(tmp_path, fate):
    build_own(tmp_path, FAMILY | OTHERS, NAMED)
    folder = tmp_path / "raw/mine"
    (folder / "Uncracked/crop.png").rename(folder / "Uncracked/part.png")
    if fate == "renamed":
        (folder / "Cracked/secret.png").rename(folder / "Cracked/harmless.png")
        write(folder, {"Cracked/new-crop.png": SECRET[150:, :150]})
    else:
        (folder / "Cracked/secret.png").unlink()
    if fate == "converted":
        (folder / "Cracked/copy.jpg").unlink()
        write(folder, {"Cracked/small.jpg": encode(Image.fromarray(SECRET).reduce(2), "JPEG")})
    built = build(tmp_path)
    assert paths(built) == set(OTHERS)
    assert "removed nothing" not in built.advice
    shutil.rmtree(built.out / ".cache")
    assert paths(build(tmp_path)) == set(OTHERS)


def test_taking_the_line_out_brings_the_picture_back_into_its_split(tmp_path):
    before = build_own(tmp_path, FAMILY | OTHERS, 'license = "CC-BY-NC-4.0"')
    build_own(tmp_path, {}, NAMED)
    after = build_own(tmp_path, {}, 'license = "CC-BY-NC-4.0"')
    assert after.rows == before.rows


def test_another_sources_copy_is_named_and_keeps_the_terms(tmp_path):
    theirs = {name: FAMILY[name] for name in ("Cracked/copy.jpg", "Uncracked/crop.png")}
    files = within("theirs", theirs | {"source.toml": 'license = "CC0-1.0"'})
    built = build(tmp_path, files | within("mine", FAMILY | OTHERS | {"source.toml": NAMED}))
    assert paths(built) == set(OTHERS)
    assert paths(built, "theirs") == set(theirs)
    for path in theirs:
        row = built.rows[f"theirs/{path}"]
        assert (row.commercial_use, row.duplicates) == (False, [])
    assert "still shows in theirs/Cracked/copy.jpg, theirs/Uncracked/crop.png" in built.advice


def test_the_photo_around_a_withdrawn_crop_stays_and_is_named(tmp_path):
    built = build_own(tmp_path, FAMILY, 'exclude = ["Uncracked/crop.png"]')
    assert paths(built) == {"Cracked/copy.jpg", "Cracked/turned.png"}
    assert "still shows in mine/Cracked/copy.jpg" in built.advice


@pytest.mark.parametrize("pattern", ["drafts/*", "drafts", "*_thumb.jpg"])
def test_skipping_costs_no_finished_copy(tmp_path, pattern):
    files = OTHERS | {"drafts/a_thumb.jpg": OTHERS["Cracked/11.jpg"]}
    build_own(tmp_path, files)
    built = build_own(tmp_path, {}, f'exclude = ["{pattern}"]')
    assert paths(built) == set(OTHERS)
    assert built.entry("drafts/a_thumb.jpg").status == "rejected"
    assert ("but not their copies" in built.advice) == pattern.endswith(".jpg")


@pytest.mark.parametrize("pattern", ["a.jpg", "north/a.jpg", "A.JPG", "a.*"])
@pytest.mark.parametrize("has_sibling", [False, True])
def test_a_pattern_holds_when_a_sibling_folder_shifts_the_paths(tmp_path, pattern, has_sibling):
    files = {"north/a.jpg": photo(1), "north/b.jpg": photo(2)}
    if has_sibling:
        files["south/c.jpg"] = photo(3)
    built = build_own(tmp_path, files, f'exclude = ["{pattern}"]')
    assert paths(built) == ({"north/b.jpg", "south/c.jpg"} if has_sibling else {"b.jpg"})


def test_a_pattern_that_matches_nothing_is_reported(tmp_path):
    assert "'typo.jpg' matches no" in build_own(tmp_path, OTHERS, 'exclude = ["typo.jpg"]').advice


def test_a_broken_file_that_is_excluded_is_no_fault(tmp_path):
    built = build_own(tmp_path, OTHERS | {"bad.jpg": "x"}, 'exclude = ["bad.jpg"]')
    assert built.entry("bad.jpg").reason == "excluded: by source.toml"
    assert "bad.jpg" not in built.advice


def test_one_frame_of_a_steady_camera_goes_alone(tmp_path):
    files = {f"beam/{n}.png": encode(SECRET, compress_level=n) for n in (0, 1, 2, 9)}
    built = build_own(tmp_path, files, 'format = "sequences"\nexclude = ["beam/2.png"]')
    assert len(built.rows) == 3
    assert len(build_own(tmp_path, {"beam/10.png": encode(SECRET, "BMP")}).rows) == 4


def test_a_tiled_photo_goes_with_all_its_tiles_and_a_tile_alone(tmp_path):
    files = {"intact/a.png": textured(2, (256, 128)), "intact/b.png": textured(3, (256, 128))}
    settings = 'tile = 128\nexclude = ["intact/a.png", "intact/b.png#x=0,y=0"]'
    assert paths(build_own(tmp_path, files, settings)) == {"intact/b.png#x=128,y=0"}


@pytest.mark.parametrize("files_are_gone", [False, True])
def test_a_changed_source_toml_counts_in_a_build_of_another_source(tmp_path, files_are_gone):
    free = {"source.toml": 'license = "CC-BY-4.0"'}
    first = OTHERS | {"Cracked/again.png": encode(Image.open(io.BytesIO(OTHERS["Cracked/11.jpg"])))}
    build(tmp_path, within("a", first | free) | within("b", tiles(range(20, 24)) | free))
    if files_are_gone:
        shutil.rmtree(tmp_path / "raw/a")
    settings = 'license = "proprietary"\nexclude = ["Cracked/11.jpg", "Uncracked/1*"]'
    built = build(tmp_path, {"a/source.toml": settings}, names=["b"])
    assert paths(built, "a") == {"Cracked/13.jpg", "Cracked/15.jpg"}
    assert not any(row.redistributable for row in built.rows.values() if row.source == "a")
    before = contents(built.out)
    assert contents(build(tmp_path, names=["b"]).out) == before
