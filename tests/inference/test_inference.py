"""Measuring, predicting and tracking cracks."""

import csv
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch
from helpers import TINY_SEGMENTER, box_mask, build, cli, encode, exif, photo, within, write
from PIL import Image

from structdamage import UserError, evolve, predict, study
from structdamage.builders.synthetic import cracked, surface
from structdamage.inference.measure import measure
from structdamage.models import heads
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.network import Predictor
from structdamage.train.studies.specimens import curve_agreement, early_and_late


def straight(length, width, degrees, round_ends=False):
    """Exact: a pixel belongs to the crack if its centre does."""
    y, x = np.mgrid[-170:170, -170:170] + np.array([0.31, 0.17])[:, None, None]
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    along, across = np.abs(x * cos + y * sin), np.abs(y * cos - x * sin)
    if round_ends:
        return (np.hypot(np.maximum(along - (length - width) / 2, 0), across) < width / 2).view(
            np.uint8
        )
    return ((along < length / 2) & (across < width / 2)).view(np.uint8)


@pytest.mark.parametrize("round_ends", [False, True])
@pytest.mark.parametrize("width", [2, 3, 4, 5, 8, 13, 20])
def test_length_and_width_at_any_angle(width, round_ends):
    for degrees in range(0, 180, 3):
        (crack,) = measure(straight(300, width, degrees, round_ends))
        assert crack.length == pytest.approx(300, rel=0.03), degrees
        # On an exact diagonal, pixels can only draw multiples of 0.71 px.
        drawn = crack.area / 300 if degrees % 90 == 45 else width
        assert crack.mean_width == pytest.approx(drawn, abs=0.5), degrees
        assert crack.max_width == pytest.approx(width, abs=1.5), degrees


def test_curves_and_branches_count_in_full():
    ring = np.abs(np.hypot(*np.mgrid[-170:170, -170:170]) - 120) < 3
    (circle,) = measure(ring.view(np.uint8))
    (cross,) = measure(straight(300, 5, 20) | straight(200, 5, 100))
    assert (circle.length, cross.length) == pytest.approx((2 * np.pi * 120, 500), rel=0.03)


@pytest.mark.parametrize("size", [(20, 33), (640, 641), (1500, 1190)])
def test_tiles_leave_no_seam(size):
    info = SimpleNamespace(classes=["crack"], mean=[0] * 3, std=[1] * 3)
    predictor, pixels = Predictor(torch.nn.Conv2d(3, 2, 5, padding=2), info), surface(1, size)
    blended = torch.cat([logits for _, logits in predictor.bands(pixels)], 1)
    whole = predictor.logits(torch.from_numpy(pixels)[None])[0]
    torch.testing.assert_close(blended[:, :-2, :-2], whole[:, :-2, :-2], atol=1e-3, rtol=0)


def test_criss_cross_attention_sees_exactly_its_row_and_column():
    query, key, value = (torch.randn(1, 4, 5, width) for width in (64, 64, 256))
    rows, columns = np.indices((4, 5)).reshape(2, -1)
    allowed = torch.tensor((rows[:, None] == rows) | (columns[:, None] == columns))
    flat = (maps.flatten(1, 2) for maps in (query, key, value))
    expected = torch.nn.functional.scaled_dot_product_attention(*flat, attn_mask=allowed)
    torch.testing.assert_close(
        heads.CrissCross([8, 8], 2).attend(query, key, value).flatten(1, 2), expected
    )


def test_the_segmenter_learned(segmenter):
    info = Checkpoint(segmenter).info
    assert info.results["metrics"]["tolerant_f1"] > 0.9 and 0 < info.threshold < 1
    assert (
        "examples.jpg" in (segmenter / "README.md").read_text()
        and (segmenter / "examples.jpg").exists()
    )


def test_predict_writes_upright_masks_and_sizes(segmenter, tmp_path):
    pixels, truth = cracked(900, (700, 300))
    files = {
        "wall/a.JPG": encode(np.rot90(pixels), "JPEG", quality=95, exif=exif(6)),
        "bad.jpg": "x",
    }
    plain = predict(segmenter, write(tmp_path / "in", files), out=tmp_path / "px")
    mask = np.asarray(Image.open(tmp_path / "px/wall/a.png"))
    assert (mask & truth).sum() / (mask | truth).sum() > 0.6 and (
        tmp_path / "px/overlays/wall/a.jpg"
    ).exists()
    assert not any("mm" in key for key in plain.cracks[0]) and len(plain.unreadable) == 1
    assert (
        cli("predict", segmenter, "in", "--out", "mm", "--mm-per-px", 0.2, cwd=tmp_path).returncode
        == 0
    )
    with (tmp_path / "mm/cracks.csv").open() as file:
        longest = max(csv.DictReader(file), key=lambda row: float(row["length_px"]))
    assert float(longest["length_mm"]) == pytest.approx(0.2 * 13 * 300 / 18, rel=0.1)
    assert longest["over_limit"] == "True"


def test_name_collisions_are_refused_before_any_work(segmenter, tmp_path):
    with pytest.raises(UserError, match="would both give the mask"):
        predict(
            segmenter,
            write(tmp_path / "in", {"a.jpg": photo(1), "A.png": photo(2)}),
            out=tmp_path / "out",
        )
    assert not (tmp_path / "out").exists()


def growing(seed, length):
    """A notch from the first frame on, and a crack of this length."""
    pixels, mask = surface(seed, (192, 128)), np.zeros((128, 192), np.uint8)
    pixels[90:, 20:23] //= 4
    mask[40:43, 50 : 50 + length] = 255
    pixels[mask > 0] //= 3
    return pixels, mask


@pytest.mark.parametrize("kind", ["folder", "video"])
def test_growth_leaves_out_the_notch(segmenter, tmp_path, kind):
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
    assert [row["time_s"] for row in rows] == [0, 0.5, 1, 1.5] and (
        tmp_path / "out/growth.png"
    ).exists()
    assert [row["length_mm"] for row in rows] == pytest.approx([0, 20, 40, 60], abs=3)
    cut = evolve(segmenter, source, out=tmp_path / "roi", roi=(0, 0, 110, 128)).frames
    assert cut[-1]["length_px"] == pytest.approx(60, abs=5)


def test_growth_curve_scores():
    areas = [(20, 10), (30, 20), (60, 30), (50, 50)]  # predicted, labelled
    scored = [
        (SimpleNamespace(sequence="s", frame=n), SimpleNamespace(tolerant=(p, p, g // 2, g)))
        for n, (p, g) in enumerate(areas)
    ]
    difference = np.abs(np.array([0, 1 / 3, 4 / 3, 1]) - [0, 0.25, 0.5, 1]).mean()
    assert list(curve_agreement(scored[::-1]).values()) == pytest.approx([1, 0.8, difference])
    assert [
        (row["stage"], row["frames"], row["tolerant_recall"]) for row in early_and_late(scored)
    ] == [("early", 2, 0.5), ("late", 2, 0.5)]


def test_crackevos_protocol_tests_each_specimen_once(tmp_path):
    files = {"public/1.jpg": photo(1), "public/1_mask.png": box_mask()}
    for specimen in range(6):
        for frame in (1, 2):
            pixels, mask = growing(10 + specimen, 50 * frame)
            name = f"crackevo/{'mortar' if specimen % 2 else 'coal'}/s{specimen}/{frame}"
            files |= {f"{name}.png": pixels, f"{name}_mask.png": mask}
    recipe = TINY_SEGMENTER | {"max_steps": 1, "batch_size": 2, "image_size": 32}
    tables = study(
        "crackevo",
        build(tmp_path, files).out,
        out=tmp_path / "out",
        models=[recipe.pop("model")],
        **recipe,
    )
    for variant, has_public in (("with-auxiliary-data", True), ("own-data-only", False)):
        folds = [Checkpoint(tmp_path / "out" / variant / f"fold-{n}").info for n in range(5)]
        assert sorted(info.results["images"] for info in folds) == [2, 2, 2, 2, 4]
        assert all(
            not info.results["left_out"] and ("public" in info.class_rows) == has_public
            for info in folds
        )
    assert [(row["family"], row["tests"]) for row in tables["Growth curves"]] == [
        ("coal", 3),
        ("mortar", 3),
    ]
    assert (
        len(tables["Image scale"]) == 4
        and "## By family" in (tmp_path / "out/results.md").read_text()
    )


def test_the_pavementscapes_and_nccd_pf_presets(tmp_path):
    files = {}
    for n, split in enumerate(["train", "train", "val", "test"]):
        files |= within(
            "pavementscapes",
            {
                f"img/{split}/{n}.png": photo(n, "PNG"),
                f"mask/{split}/{n}.png": box_mask(30 + 90 * (n % 2)),
            },
        )
        files |= within(
            "nccd-pf", {f"Images/image_{n}.jpg": photo(9 + n), f"Masks/mask_{n}.png": box_mask()}
        )
    data, recipe = build(tmp_path, files).out, TINY_SEGMENTER | {"max_steps": 1}
    models = [recipe.pop("model")]
    (row,) = study("pavementscapes", data, out=tmp_path / "p", models=models, **recipe)[
        "Segmentation"
    ]
    assert {"iou_crack", "iou_damage", "ece", "flops_per_crop"} < row.keys() and row[
        "parameters"
    ] > 0
    assert Checkpoint(tmp_path / "p/unet-test_resnet").info.recipe.loss == "gdice"
    assert list(study("nccd-pf", data, out=tmp_path / "n", models=models, **recipe)) == [
        "Segmentation",
        "Classification",
    ]
