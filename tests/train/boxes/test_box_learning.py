"""What a detector is taught by a row: its boxes, and only the classes that were looked for."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch
from helpers import example_of

from structdamage.models.box_net import cell_middles
from structdamage.train.boxes.batches import BoxBatches
from structdamage.train.boxes.loss import box_loss
from structdamage.train.boxes.rows import BoxExample

ALONG, ACROSS = "longitudinal_crack", "transverse_crack"


@pytest.mark.parametrize(
    ("boxed", "sought", "classes", "known", "truth"),
    [
        ([ALONG], [ALONG, ACROSS], [ALONG, ACROSS, "corrosion"], [1, 1, 0], [(0, False)]),
        ([ALONG], [ALONG, "pothole"], ["crack", "pothole"], [1, 1], [(0, False)]),
        (["crack"], ["crack"], ["crack", ALONG], [1, 0], [(0, False), (1, True)]),
        ([], ["crack"], ["crack", ALONG, "pothole"], [1, 1, 0], []),
        (["other"], [ALONG, "other"], [ALONG], [1], [(0, True)]),
        (["manhole"], [ALONG, "manhole"], [ALONG], [1], []),
    ],
)
def test_what_a_row_says_of_each_class(boxed, sought, classes, known, truth):
    example = example_of(BoxExample, boxed=boxed, sought=sought)
    assert example.known(classes) == list(map(bool, known))
    assert [(box.class_number, box.is_crowd) for box in example.truth(classes)] == truth


def gradients(*, known, ignored=(False, False), number=0):
    """Of the scores of 8 by 8 cells, for one box in the top left quarter."""
    middles = cell_middles(8, device="cpu")
    logits = torch.zeros(64, 2, requires_grad=True)
    batch = {
        "boxes": torch.tensor([[[0, 0, 0.5, 0.5]]]),
        "classes": torch.tensor([[number]]),
        "ignored": torch.tensor([[ignored]]),
        "known": torch.tensor([known]),
    }
    box_loss(torch.cat([middles - 0.25, middles + 0.25, logits], dim=1)[None], batch).backward()
    return logits.grad.view(8, 8, 2)


def test_a_class_that_was_not_looked_for_is_no_background():
    assert (gradients(known=[True, True])[..., 1] > 0).all()
    taught = gradients(known=[True, False])
    assert not taught[..., 1].any()
    assert taught[1, 1, 0] < 0 < taught[7, 7, 0]


def test_nothing_is_taught_within_a_crowd():
    taught = gradients(known=[True, True], ignored=(True, False), number=-1)
    assert not taught[:4, :4, 0].any()
    assert (taught[4:, :, 0] > 0).all()
    assert (taught[..., 1] > 0).all()


@pytest.mark.parametrize("seed", range(10))
def test_boxes_move_with_their_pixels(seed):
    square = np.zeros((100, 100, 3), np.uint8)
    square[20:35, 10:40] = 255  # the box of `example_of`, in a picture of 100 pixels
    cache = SimpleNamespace(read=lambda examples: np.stack([square] * len(examples)))
    example = example_of(BoxExample, boxed=["crack"], sought=["crack"])
    batches = BoxBatches(cache, [example], SimpleNamespace(classes=["crack"]))
    batch = batches.load([0] * 4, np.random.default_rng(seed))
    for pixels, (corners,) in zip(batch["pictures"], batch["boxes"]):
        rows, columns = np.nonzero(pixels[..., 0] > 140)
        drawn = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert corners * 100 == pytest.approx(drawn, abs=0.8)


def test_a_picture_whose_only_box_was_ignored_is_no_negative():
    example = example_of(BoxExample, boxed=[], sought=["crack", "manhole"], damaged=None)
    assert example.known(["crack", "manhole"]) == [False, True]
