"""What a segmenter learns from rows without a mask, and which specks it drops."""

import numpy as np
import pytest
import torch
from helpers import TINY_SEGMENTER, build, example_of, tiles, within

from structdamage import UserError, train_segmenter
from structdamage.builders.synthetic import surface
from structdamage.taxonomy import IDS
from structdamage.train import scribbles
from structdamage.train.masks.crops import SOMEWHERE
from structdamage.train.masks.losses import loss_named, picture_loss
from structdamage.train.masks.rows import Lesson, MaskExample, Masks
from structdamage.train.masks.specks import Judged, best_least_confidence

ROAD = ["longitudinal_crack", "pothole", "manhole"]


@pytest.mark.parametrize(
    ("labels", "lesson"),
    [
        ({"sought": ["crack"]}, Lesson.SOUND),
        ({"sought": []}, Lesson.SOUND),  # a folder that is called undamaged, and no other
        ({"sought": ["damage"]}, Lesson.SOUND),
        ({"sought": ["corrosion"]}, None),  # nobody looked for cracks
        ({"sought": ["crack"], "damaged": None}, None),
        ({"sought": ["crack"], "shown": ["crack"]}, Lesson.TILE),
        ({"sought": ["crack"], "shown": ["crack"], "width": 4000}, None),
        ({"sought": ["crack", "damage"], "shown": ["damage"]}, None),
        ({"sought": ["crack", "spalling"], "shown": ["spalling"]}, Lesson.SOUND),
        ({"sought": ROAD, "boxed": ["longitudinal_crack"]}, Lesson.BOXES),
        ({"sought": ROAD, "boxed": ["pothole"]}, Lesson.SOUND),
        ({"sought": ROAD, "boxed": ["other"]}, None),
        ({"sought": ROAD, "boxed": ["pothole"], "shown": ["crack"]}, None),  # outside any box
    ],
)
def test_only_a_row_that_was_searched_for_cracks_counts_as_sound(labels, lesson):
    example = example_of(MaskExample, has_mask=False, mask_classes=[], **labels)
    assert example.lesson(["crack"]) is lesson


def test_a_crop_without_a_mask_teaches_only_its_most_suspect_pixels():
    logits = torch.randn(3, 2, 32, 32, requires_grad=True)
    truth = torch.zeros(3, 32, 32, dtype=torch.uint8)
    truth[1, :16] = SOMEWHERE
    known = torch.ones(3, 1, dtype=torch.bool)
    picture_loss(logits, truth, known, torch.tensor([True, False, False])).backward()
    sound, somewhere, masked = logits.grad[:, 1]
    assert (sound > 0).sum() == (somewhere[:16] < 0).sum() == 128
    assert not somewhere[16:].any()
    assert not masked.any()
    logits.grad = None
    loss_named("ce+dice")(logits, truth, known).backward()
    assert not logits.grad[1, :, :16].any()


def test_the_rule_for_specks_lies_between_false_and_true_cracks():
    def tile(lesson, confidence):
        one = np.ones(1)
        return Judged(lesson, lesson is Lesson.TILE, confidence * one, one, 0 * one, true_px=0)

    assert best_least_confidence([tile(Lesson.SOUND, 0.32), tile(Lesson.TILE, 0.47)]) == 0.45
    assert best_least_confidence([tile(Lesson.SOUND, 0.32), tile(Lesson.TILE, 1)]) == 0.8
    assert best_least_confidence([tile(Lesson.SOUND, 0.32)]) == 0.5


@pytest.mark.parametrize("seed", range(20))
def test_a_drawn_crack_is_dark_where_its_mask_is(seed):
    plain = surface(seed, (96, 64))
    jointed = plain.copy()
    has_joints = bool(seed % 2)
    none = scribbles.scribble(jointed, np.random.default_rng(seed), joints=has_joints, crack=False)
    pixels = plain.copy()
    mask = scribbles.scribble(pixels, np.random.default_rng(seed), joints=has_joints, crack=True)
    assert not none.any()
    assert mask.any()
    assert pixels[mask].mean() < 0.97 * jointed[mask].mean()


def test_rows_without_any_mask_are_refused(tmp_path):
    data = build(tmp_path, within("mine", tiles(range(6)))).out
    with pytest.raises(UserError, match="No training row has a mask for crack"):
        train_segmenter(data, out=tmp_path / "out", **TINY_SEGMENTER)


@pytest.mark.parametrize(
    ("drawn", "classes"),
    [
        ([["pothole"], ["spalling", "other"]], ["pothole", "spalling"]),
        ([["pothole"], ["transverse_crack"]], ["crack"]),
    ],
)
def test_without_masks_of_cracks_it_learns_what_the_masks_show(drawn, classes):
    examples = [example_of(MaskExample, sought=["crack"], shown=["crack"])]
    for names in drawn:
        ids = [IDS[name] for name in names]
        examples.append(example_of(MaskExample, sought=names, has_mask=True, mask_classes=ids))
    assert Masks().choose_classes([], examples) == classes


def test_masks_of_no_known_class_are_refused_with_the_fix():
    unmapped = example_of(MaskExample, sought=[], has_mask=True, mask_classes=[IDS["other"]])
    with pytest.raises(UserError, match=r"\[labels\] in source.toml"):
        Masks().choose_classes([], [unmapped])
