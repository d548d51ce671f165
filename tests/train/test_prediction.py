"""Predicting on photos, and following a crack through frames."""

import csv
import shutil

import cv2
import numpy as np
import pytest
from helpers import (
    cli,
    encode,
    exif,
    photo,
    write,
)
from PIL import Image

from structdamage import (
    UserError,
    evolve,
    predict,
)
from structdamage.builders.synthetic import cracked
from structdamage.models.info import MODEL_INFO


def test_predict_writes_upright_masks_and_sizes(segmenter, tmp_path):
    pixels, truth = cracked(900, (700, 300))
    files = {
        "wall/a.JPG": encode(np.rot90(pixels), "JPEG", quality=95, exif=exif(6)),
        "bad.jpg": "x",
    }
    plain = predict(segmenter, write(tmp_path / "in", files), out=tmp_path / "px")
    mask = np.asarray(Image.open(tmp_path / "px/wall/a.png"))
    assert (mask & truth).sum() / (mask | truth).sum() > 0.6
    assert (tmp_path / "px/overlays/wall/a.jpg").exists()
    assert not any("mm" in key for key in plain.cracks[0])
    assert len(plain.unreadable) == 1
    assert (
        cli("predict", segmenter, "in", "--out", "mm", "--mm-per-px", 0.2, cwd=tmp_path).returncode
        == 0
    )
    with (tmp_path / "mm/cracks.csv").open() as file:
        longest = max(csv.DictReader(file), key=lambda row: float(row["length_px"]))
    assert float(longest["length_mm"]) == pytest.approx(0.2 * 13 * 300 / 18, rel=0.1)
    assert longest["over_limit"] == "True"


def test_a_model_of_potholes_counts_no_cracks(segmenter, tmp_path):
    model = shutil.copytree(segmenter, tmp_path / "model")
    info = model / MODEL_INFO
    info.write_text(info.read_text().replace('"crack"', '"pothole"'))
    photos = write(tmp_path / "in", {"a.png": encode(cracked(900, (200, 100))[0])})
    (line,) = predict(model, photos, out=tmp_path / "out").photos
    assert line["cracks"] is None
    assert line["pothole_px"] > 0


def test_name_collisions_are_refused_before_any_work(segmenter, tmp_path):
    with pytest.raises(UserError, match="would both give the mask"):
        predict(
            segmenter,
            write(tmp_path / "in", {"a.jpg": photo(1), "A.png": photo(2)}),
            out=tmp_path / "out",
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("kind", ["folder", "video"])
def test_growth_leaves_out_the_notch(segmenter, growing, tmp_path, kind):
    frames = [growing(1, length)[0] for length in (0, 40, 80, 120)]
    source = write(tmp_path / "in", {f"t7_{5 * n}.png": frame for n, frame in enumerate(frames)})
    if kind == "video":
        writer = cv2.VideoWriter(
            str(source := tmp_path / "in.avi"), cv2.VideoWriter_fourcc(*"FFV1"), 2, (192, 128)
        )
        for frame in frames:
            writer.write(frame[..., ::-1].copy())
        writer.release()
    rows = evolve(
        segmenter, source, out=tmp_path / "out", mm_per_px=0.5, fps=10 if kind == "folder" else None
    ).frames
    assert [row["time_s"] for row in rows] == [0, 0.5, 1, 1.5]
    assert (tmp_path / "out/growth.png").exists()
    assert [row["length_mm"] for row in rows] == pytest.approx([0, 20, 40, 60], abs=3)
    cut = evolve(segmenter, source, out=tmp_path / "roi", roi=(0, 0, 110, 128)).frames
    assert cut[-1]["length_px"] == pytest.approx(60, abs=5)


def test_growth_names_every_frame_that_it_could_not_read(segmenter, growing, tmp_path):
    frames = write(tmp_path / "in", {"1.png": growing(1, 0)[0], "2.png": "no picture"})
    (frames / "3.png").symlink_to(tmp_path / "gone.png")
    growth = evolve(segmenter, frames, out=tmp_path / "out")
    assert sorted(growth.unreadable) == [str(frames / "2.png"), str(frames / "3.png")]


def test_growth_is_shown_beside_the_labels_that_lie_among_the_frames(segmenter, growing, tmp_path):
    files = {f"{number}.png": growing(1, 40 * number)[0] for number in range(4)}
    files |= {f"{number}_mask.png": growing(1, 40 * number)[1] for number in (1, 3)}
    growth = evolve(segmenter, write(tmp_path / "in", files), out=tmp_path / "out")
    labelled = [line["labelled_area_px"] for line in growth.frames]
    assert labelled == [None, 120, None, 360]
    assert growth.onset_frame == 1
    mask = np.asarray(Image.open(tmp_path / "out/masks/000003.png"))
    assert mask[41, 100] == 2  # new
    assert (tmp_path / "out/overlay.jpg").exists()


@pytest.mark.parametrize("dated_by", ["name", "camera"])
def test_inspection_photos_go_by_their_dates(segmenter, growing, tmp_path, dated_by):
    files = {}
    for number, (date, length) in enumerate([("2026-02-01", 100), ("2025-11-03", 0)]):
        tags = Image.Exif()
        tags.get_ifd(0x8769)[0x9003] = f"{date.replace('-', ':')} 00:00:00"
        name = f"pier 3 {date}" if dated_by == "name" else f"IMG_{number}"
        options = {"exif": tags} if dated_by == "camera" else {}
        files[f"{name}.jpg"] = encode(growing(1, length)[0], "JPEG", quality=95, **options)
    lines = evolve(segmenter, write(tmp_path / "in", files), out=tmp_path / "out").frames
    assert [line["days"] for line in lines] == [0, 90]
    assert [line["length_px"] for line in lines] == pytest.approx([0, 100], abs=6)


def test_two_photos_of_different_places_are_refused(segmenter, growing, tmp_path):
    frames = write(tmp_path / "in", {f"{seed}.png": growing(seed, 50)[0] for seed in (1, 2)})
    with pytest.raises(UserError, match=r"2\.png: it cannot be aligned with .*1\.png"):
        evolve(segmenter, frames, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
