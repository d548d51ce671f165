"""Files that hold several pictures, and frames that are files of their own."""

import io
import os

import cv2
import numpy as np
import pytest
import tifffile
from helpers import SIZE, box_mask, build_own, encode, photo, voc, write, zipped
from PIL import Image

from structdamage.builders.synthetic import surface
from structdamage.imaging.video import counting_place, frame_number

SEQUENCES = 'format = "sequences"'
PAGES = [surface(seed, SIZE) for seed in range(4)]


def stack(pages, kind="TIFF", **options):
    first, *rest = map(Image.fromarray, pages)
    return encode(first, kind, save_all=True, append_images=rest, **options)


def video(tmp_path, suffix=".avi"):
    path = tmp_path / f"video{suffix}"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 25, SIZE)
    for seed in range(20):
        writer.write(surface(seed, SIZE))
    writer.release()
    return path.read_bytes()


@pytest.mark.parametrize(
    ("stems", "expected"),
    [
        (["001_cam2", "002_cam2", "004_cam2"], [1, 2, 4]),
        (["cam2_9", "cam2_10"], [9, 10]),
        (["1_12.5kN", "2_25.0kN", "3_31.7kN"], [1, 2, 3]),
        (["20240101_7_s1", "20240102_8_s1", "20240102_9_s1"], [7, 8, 9]),
        (["1_cam2", "2_cam2_again3", "3_cam2"], [1, 2, 3]),
        (["1_cam1", "1_cam2", "2_cam1", "3_cam1"], [1, 1, 2, 3]),
        (["005_cam2"], [5]),
        (["s1_f5"], [5]),
        (["setup", "7"], [None, 7]),
        (["setup"], [None]),
    ],
)
def test_the_number_that_counts_the_frames(stems, expected):
    place = counting_place(stems)
    assert [frame_number(stem, place) for stem in stems] == expected


@pytest.mark.parametrize("mask", ["001_cam2_mask", "masks/001_cam2", "masks/1", "masks/f01_c2"])
def test_a_mask_lands_on_its_own_frame(tmp_path, mask):
    files = {f"s1/00{n}_cam2.jpg": photo(n) for n in (1, 2, 3, 4)} | {f"s1/{mask}.png": box_mask()}
    rows = sorted(build_own(tmp_path, files, SEQUENCES).rows.items())
    assert [row.frame for _, row in rows] == [1, 2, 3, 4]
    assert [row.has_mask for _, row in rows] == [True, False, False, False]


def test_two_cameras_in_one_folder(tmp_path):
    files = {f"s1/00{n}_cam{c}.jpg": photo(10 * n + c) for n in (1, 2, 3) for c in (1, 2)}
    files |= {f"s1/masks/{name}.png": box_mask() for name in ("001_cam1", "002", "003_cam3")}
    built = build_own(tmp_path, files, SEQUENCES)
    assert [row.source_path for row in built.rows.values() if row.has_mask] == ["s1/001_cam1.jpg"]
    assert built.entry("s1/002_cam2.jpg").reason.startswith("ambiguous-annotation")
    assert built.entry("s1/masks/003_cam3.png").reason.startswith("orphan-annotation")
    assert "are both frame 1. Give each camera a folder" in built.advice


@pytest.mark.parametrize("suffix", [".avi", ".mkv"])
def test_a_video_that_is_cut_short_says_so(tmp_path, suffix):
    whole = video(tmp_path, suffix)
    files = {f"whole{suffix}": whole, f"cut{suffix}": whole[: len(whole) // 2]}
    built = build_own(tmp_path, files, SEQUENCES, trace=False)
    assert f"mine/whole{suffix}" not in built.manifest
    assert "the video states 20 frames, but only" in built.entry(f"cut{suffix}").reason
    assert f"cut{suffix}: frames-missing" in built.advice
    assert built[f"cut{suffix}#frame=3"].frame == 3


def test_a_video_whose_name_is_no_text(tmp_path):
    files = {os.fsdecode(b"\xff.avi"): video(tmp_path)}
    assert len(build_own(tmp_path, files, SEQUENCES, trace=False).rows) == 20


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
@pytest.mark.parametrize("is_zipped", [False, True])
def test_each_page_of_a_tiff_is_a_row(tmp_path, compression, is_zipped):
    files = {"Cracked/a.TIF": stack(PAGES, compression=compression)}
    built = build_own(tmp_path, {"a.zip": zipped(files)} if is_zipped else files)
    assert len(built.manifest) == 4
    for number, pixels in enumerate(PAGES):
        row = built[f"Cracked/a.TIF#frame={number}"]
        np.testing.assert_array_equal(row.pixels, pixels)
        assert row.damaged
        assert row.repairs == ["page-extracted"]


def test_pages_of_different_kinds_keep_their_values(tmp_path):
    pages = [PAGES[0], PAGES[1][:40, :50, 0].astype(np.uint16) * 200, PAGES[2][..., 0] / 7]
    pages[2] = pages[2].astype(np.float32)
    built = build_own(tmp_path, {"a.tif": stack(pages)})
    np.testing.assert_array_equal(built["a.tif#frame=1"].pixels, pages[1])
    assert "reduced-to-8-bits" in built["a.tif#frame=2"].repairs


def test_a_tiffs_preview_is_no_page(tmp_path):
    with tifffile.TiffWriter(buffer := io.BytesIO()) as writer:
        writer.write(PAGES[0])
        writer.write(PAGES[0][::2, ::2], subfiletype=1)
    assert list(build_own(tmp_path, {"a.tif": buffer.getvalue()}).manifest) == ["mine/a.tif"]


@pytest.mark.parametrize("compression", [None, "tiff_lzw"])
def test_a_tiff_that_is_cut_short_keeps_its_whole_pages(tmp_path, compression):
    data = stack(PAGES, compression=compression)
    built = build_own(tmp_path, {"a.tif": data[: len(data) * 5 // 8]})
    assert sorted(built.rows) == ["mine/a.tif#frame=0", "mine/a.tif#frame=1"]
    assert "a.tif#frame=2: corrupt-image" in built.advice


def test_annotations_of_pages(tmp_path):
    masks = [box_mask(0), box_mask()]
    files = {
        "paged.tif": stack(PAGES[:2]),
        "paged_mask.tif": stack(masks),
        "boxed.tif": stack(PAGES[2:]),
        "boxed.xml": voc(),
        "single.jpg": photo(9),
        "single_mask.tif": stack(masks),
    }
    built = build_own(tmp_path, files)
    assert [built[f"paged.tif#frame={n}"].damaged for n in (0, 1)] == [False, True]
    assert built["boxed.tif#frame=0"].objects is not None
    assert built["boxed.tif#frame=1"].split == "unlabelled"
    assert built["single.jpg"].damaged is None
    assert built.entry("single.jpg").reason.startswith("ambiguous-annotation")


def test_a_tiff_as_a_recording(tmp_path):
    files = {"coal/s2.tif": stack(PAGES), "coal/s2_masks/001.png": box_mask()}
    row = build_own(tmp_path, files, SEQUENCES)["coal/s2.tif#frame=1"]
    assert (row.sequence, row.frame, row.has_mask) == ("mine/coal/s2", 1, True)


def test_pages_are_tiled_and_survive_a_rebuild(tmp_path):
    first = build_own(tmp_path, {"a.tif": stack(PAGES[:2])}, "tile = 64")
    assert "mine/a.tif#frame=1#x=32,y=0" in first.rows
    write(tmp_path / "raw/other", {"b.jpg": photo(9)})
    assert first.rows.keys() < build_own(tmp_path, {}).rows.keys()


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.gif", "GIF"), ("a.png", "PNG"), ("a.webp", "WEBP"), ("a.avif", "AVIF"), ("a.jpg", "TIFF")],
)
def test_the_later_frames_of_any_other_file_are_accounted_for(tmp_path, name, kind):
    built = build_own(tmp_path, {name: stack(PAGES, kind)})
    assert np.abs(built[name].pixels[..., :3].astype(int) - PAGES[0]).mean() < 4
    assert built.entry(f"{name}#frame=1").status == "rejected"
    assert "save each as a file of its own" in built.advice
