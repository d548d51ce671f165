"""Neither the buffer nor a relative of a tested row is trained on, or the other way round."""

from collections import Counter

import numpy as np
import pytest
from helpers import TINY_SEGMENTER, box_mask, build, build_own, drive, encode, textured, within

from structdamage import UserError, evaluate, train_segmenter
from structdamage.dataset.reader import Dataset
from structdamage.models.checkpoint import Checkpoint
from structdamage.train.relatives import Relatives
from structdamage.train.selection import keep_apart, select
from structdamage.train.studies.crackevo import fold_selections
from structdamage.train.task import task_named

MASKS = task_named("segment").target_named("mask")
ONE_STEP = TINY_SEGMENTER | {"max_steps": 1, "batch_size": 2, "image_size": 32}
FRAME_PX = 160


def with_masks(pictures):
    files = {}
    for name, pixels in pictures.items():
        files[f"images/{name}.png"] = pixels
        files[f"masks/{name}.png"] = box_mask(size=pixels.shape[1::-1])
    return files


def start_of(row_id):
    return int(row_id.removeprefix("mine/images/").removesuffix(".png"))


def ids(examples):
    return {example.id for example in examples}


@pytest.fixture(scope="module")
def road(tmp_path_factory):
    """A drive that is cut into three splits, and a few photos of another source."""
    others = {n: textured(n, (96, 64)) for n in range(5)}
    files = within("mine", with_masks(drive())) | within("other", with_masks(others))
    return build(tmp_path_factory.mktemp("road"), files)


@pytest.fixture(scope="module")
def frames(road):
    """The split of each frame of the drive, by where it starts."""
    splits = {start_of(row.id): row.split for row in road.rows.values() if row.source == "mine"}
    assert Counter(splits.values())["buffer"]
    return splits


@pytest.fixture(scope="module")
def buffer_ids(road):
    return {row.id for row in road.rows.values() if row.split == "buffer"}


@pytest.fixture(scope="module")
def model(road, tmp_path_factory):
    out = tmp_path_factory.mktemp("model")
    train_segmenter(road.out, out=out, **ONE_STEP)
    return out


@pytest.mark.parametrize("hold_out", [[], ["mine"]])
def test_the_buffer_is_neither_trained_nor_tested_on(road, buffer_ids, hold_out):
    selection = select(Dataset(road.out), MASKS, hold_out=hold_out)
    used = ids([*selection.train, *selection.validation, *selection.test])
    assert {name for name in road.rows.keys() - used if name.startswith("mine/")} == buffer_ids
    assert selection.dropped == {"mine: in the buffer between splits": len(buffer_ids)}


def test_a_studys_folds_have_no_buffer_and_no_overlap(road, buffer_ids):
    folds = fold_selections(select(Dataset(road.out), MASKS))
    tested = [example.id for fold in folds for example in fold.test]
    assert sorted(tested) == sorted(road.rows.keys() - buffer_ids)
    for fold in folds:
        learned = [start_of(e.id) for e in (*fold.train, *fold.validation) if e.source == "mine"]
        held = [start_of(e.id) for e in fold.test if e.source == "mine"]
        assert all(abs(first - second) >= FRAME_PX for first in learned for second in held)


def test_the_builds_own_test_is_fair_in_full(road, model):
    results = Checkpoint(model).info.results
    assert results["left_out"] == {}
    assert results["images"] == Counter(row.split for row in road.rows.values())["test"]


def test_evaluating_on_all_counts_the_buffer(road, model, tmp_path):
    rows = Counter(row.split for row in road.rows.values())
    results = evaluate(model, road.out, split="all", keep_seen=True, out=tmp_path)
    assert results["left_out"] == {"in the buffer between splits": rows["buffer"]}
    assert results["images"] == len(road.rows) - rows["buffer"]
    with pytest.raises(UserError, match="so it is no test"):
        evaluate(model, road.out, split="buffer", out=tmp_path)


def test_a_seam_frame_is_related_to_the_frames_that_it_overlaps_and_to_no_others(road, frames):
    relatives = Relatives(Dataset(road.out))
    for start in (start for start in frames if frames[start] == "buffer"):
        related = {start_of(row_id) for row_id in relatives.of([f"mine/images/{start}.png"])}
        assert {other for other in related if frames[other] != "buffer"} == {
            other for other in frames if abs(other - start) < FRAME_PX and frames[other] != "buffer"
        }


def test_what_overlaps_a_seen_row_across_a_seam_is_left_out(road, frames, tmp_path):
    """The model saw frames that a later build put into the buffer."""
    on_seam = {start: pixels for start, pixels in drive().items() if frames[start] == "buffer"}
    earlier = build(
        tmp_path, within("old", with_masks(on_seam) | {"source.toml": 'split = "train"'})
    )
    train_segmenter(earlier.out, out=tmp_path / "model", **ONE_STEP)
    tested = [start for start in frames if frames[start] == "test"]
    overlapping = [x for x in tested if any(abs(x - seen) < FRAME_PX for seen in on_seam)]
    results = evaluate(tmp_path / "model", road.out, sources=["mine"])
    assert overlapping
    assert results["left_out"] == {"related to a training picture": len(overlapping)}
    assert results["images"] == len(tested) - len(overlapping)


def test_a_training_row_that_overlaps_a_tested_row_of_another_group_is_dropped(road, frames):
    dataset = Dataset(road.out)
    selection = select(dataset, MASKS)
    training = [start for start in frames if frames[start] == "train"]
    seam = next(
        start
        for start in frames
        if frames[start] == "buffer" and {start - 40, start + 40} & set(training)
    )
    selection.test[0].id = f"mine/images/{seam}.png"
    before = ids(selection.train)
    selection.test = selection.test[:1]
    keep_apart(selection, by_relatives=True)
    dropped = {start_of(row_id) for row_id in before - ids(selection.train)}
    assert dropped == {start for start in training if abs(start - seam) < FRAME_PX}


PHOTOS = {n: textured(n, (400, 300)) for n in range(10)}
CROPS = {n: np.ascontiguousarray(PHOTOS[n][100:228, 50:178]) for n in range(4)}


def test_holding_out_crops_drops_their_photos(tmp_path):
    built = build(
        tmp_path, within("photos", with_masks(PHOTOS)) | within("tiles", with_masks(CROPS))
    )
    selection = select(Dataset(built.out), MASKS, hold_out=["tiles"])
    learnable = {row.id for row in built.rows.values() if row.split != "test"}
    parents = {f"photos/images/{n}.png" for n in CROPS} & learnable
    assert len(selection.test) == 4
    assert parents
    assert parents.isdisjoint(ids([*selection.train, *selection.validation]))
    assert selection.dropped == {"photos: related to a test picture": len(parents)}


def test_a_seen_photo_that_is_unlabelled_and_encoded_anew_still_gives_its_crop_away(tmp_path):
    earlier = build_own(tmp_path / "earlier", with_masks({0: PHOTOS[0]}))
    train_segmenter(earlier.out, out=tmp_path / "model", **ONE_STEP)
    files = with_masks(CROPS) | {"images/photo.jpg": encode(PHOTOS[0], "JPEG", quality=90)}
    later = build_own(tmp_path, files)
    assert later["images/photo.jpg"].split == "unlabelled"
    results = evaluate(tmp_path / "model", later.out, split="all")
    assert results["left_out"]["related to a training picture"] == 1
    assert results["images"] == 3


def test_a_model_takes_the_terms_and_the_credit_of_its_rows_parents(tmp_path):
    photos = {f"{n}.png": pixels for n, pixels in PHOTOS.items()}
    photos["source.toml"] = 'license = "CC-BY-NC-4.0"\nattribution = "The photographer"'
    tiles = with_masks(CROPS) | {"source.toml": 'license = "CC-BY-4.0"'}
    built = build(tmp_path, within("photos", photos) | within("tiles", tiles))
    info = train_segmenter(built.out, out=tmp_path / "model", **ONE_STEP)
    assert list(info.class_rows) == ["tiles"]
    assert info.terms.license == "CC-BY-4.0 AND CC-BY-NC-4.0"
    assert not info.terms.commercial_use
    assert {credit.name: credit.gave_rows for credit in info.credits} == {
        "photos": False,
        "tiles": True,
    }
    assert "| CC-BY-NC-4.0 | The photographer |" in (tmp_path / "model/README.md").read_text()
