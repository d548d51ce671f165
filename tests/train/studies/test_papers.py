"""Each paper's study, cut to one step."""

from types import SimpleNamespace

import msgspec
import numpy as np
import pytest
from helpers import TINY_CLASSIFIER, TINY_SEGMENTER, box_mask, build, photo, within

from structdamage import study
from structdamage.dataset.reader import Dataset
from structdamage.metrics.mask_scores import count, summarise
from structdamage.models.checkpoint import Checkpoint
from structdamage.train.masks.batches import CropBatches
from structdamage.train.masks.cache import MaskCache
from structdamage.train.masks.rows import MasksAlone
from structdamage.train.studies.crackevo import _over_folds, shrunk_sides
from structdamage.train.studies.filters import filter_table
from structdamage.train.studies.sequence_scores import ScoredFrame


def test_the_papers_table(demo, tmp_path):
    recipe = TINY_CLASSIFIER | {"max_steps": 1}
    del recipe["model"]
    table, _, _ = study(
        "structdamage", demo, out=tmp_path, models=["test_resnet", "test_vit"], **recipe
    ).values()
    assert [(row["model"], row["weights"]) for row in table] == [
        ("test_resnet", "random"),
        ("test_vit", "random"),
    ]
    assert (
        f"| test_resnet | random | {table[0]['accuracy']:.4f} |"
        in (tmp_path / "results.md").read_text()
    )


def test_crackevos_protocol_tests_each_specimen_once(growing, tmp_path):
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
        for info in folds:
            assert not info.results["left_out"]
            assert ("public" in info.class_rows) == has_public
    assert [(row["family"], row["tests"]) for row in tables["Growth curves"]] == [
        ("coal", 3),
        ("mortar", 3),
    ]
    with_more, alone = tables["5-fold cross-validation by specimen"]
    assert with_more["steps"] == alone["steps"]
    sides = [line["longest side"] for line in tables["Image scale"]]
    assert sides[:3] == ["original, 192", "144", "96"]
    assert (tmp_path / "out/growth-curves.png").exists()
    assert "## By family" in (tmp_path / "out/results.md").read_text()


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
        files |= within(
            "nccd-pf",
            {f"Images/image_9{n}.jpg": photo(19 + n), f"Masks/mask_9{n}.png": box_mask(0)},
        )
    data = build(tmp_path, files).out
    recipe = TINY_SEGMENTER | {"max_steps": 1}
    models = [recipe.pop("model")]
    (row,) = study("pavementscapes", data, out=tmp_path / "p", models=models, **recipe)[
        "Segmentation"
    ]
    assert {"iou_crack", "iou_other", "ece_on_objects", "flops_per_crop"} < row.keys()
    assert row["parameters"] > 0
    assert Checkpoint(tmp_path / "p/unet-test_resnet").info.recipe.loss == "gdice"
    assert list(study("nccd-pf", data, out=tmp_path / "n", models=models, **recipe)) == [
        "Segmentation",
        "Image filters, without learning",
        "Classification",
    ]


def test_a_fold_without_a_crack_has_no_part_in_the_mean():
    def fold(mask):
        counts = count(predicted=mask, confidence=np.ones(mask.shape), truth=mask, is_thin=[0, 1])
        return [ScoredFrame(SimpleNamespace(frame=1, sequence="s"), counts)]

    cracked = fold(box_mask(1))
    intact = fold(box_mask(0))
    line = _over_folds([cracked, intact])
    assert line["iou"] == "1.000 ± 0.000"
    assert line["note"].startswith("Without 1 of the folds")
    assert list(_over_folds([intact])) == ["note"]


def test_a_model_that_finds_nothing_is_not_called_calibrated():
    truth = box_mask(1)
    sure = np.full(truth.shape, 0.99)
    scores = summarise([count(predicted=0 * truth, confidence=sure, truth=truth, is_thin=[0, 1])])
    assert scores["ece"] < 0.07
    assert (scores["accuracy_on_objects"], scores["ece_on_objects"]) == (0, pytest.approx(0.99))


def test_frames_are_only_shrunk():
    assert shrunk_sides(4000) == [1536, 1024, 768]
    assert shrunk_sides(1024) == [768]


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    """Four sources of black boxes on white."""
    files = {}
    for number in range(4):
        mask = np.roll(box_mask(), 12 * number, axis=1)
        files |= {f"s{number}/1.png": 255 - mask, f"s{number}/1_mask.png": mask}
    dataset = Dataset(build(tmp_path_factory.mktemp("masked"), files, splits="official").out)
    examples = MasksAlone().read(dataset, dataset.info.shards)
    return MaskCache(dataset, examples, ["crack"]), examples


def test_auxiliary_sources_together_get_half_of_the_draws_and_no_more_steps(masked):
    cache, (own, *others) = masked
    others = [msgspec.structs.replace(example, is_auxiliary=True) for example in others]
    info = SimpleNamespace(classes=["crack"], image_size=32)
    batches = CropBatches(cache, [own, *others], info)
    assert batches.epoch_size == CropBatches(cache, [own], info).epoch_size
    rng = np.random.default_rng(0)
    share = np.mean([batches._masked_example(rng) is own for _ in range(1000)])
    assert share == pytest.approx(0.5, abs=0.05)


def test_the_filters_of_nccd_pf_are_scored(masked, tmp_path):
    cache, examples = masked
    table = filter_table(cache, tuning=examples[:2], test=examples[2:], picture=tmp_path / "a.png")
    f1s = {line["method"]: line["f1"] for line in table}
    assert f1s["thresholding"] == 1
    assert f1s["Sobel filter"] < 0.5  # it finds only the edges
