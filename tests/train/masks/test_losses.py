"""Segmentation losses, against check values and independent implementations."""

import numpy as np
import pytest
import torch
from segmentation_models_pytorch import losses as smp

from structdamage.train.masks.losses import loss_named


def test_losses_match_other_implementations():
    torch.manual_seed(0)
    logits, target, known = (
        torch.randn(2, 3, 40, 40),
        torch.randint(3, (2, 40, 40)),
        torch.ones(2, 2, dtype=bool),
    )
    expected = {
        "ce": torch.nn.functional.cross_entropy(logits, target),
        "dice": smp.DiceLoss("multiclass", classes=[1, 2], smooth=0.5)(logits, target),
        "iou": smp.JaccardLoss("multiclass", classes=[1, 2], smooth=1)(logits, target),
    }
    p, r = logits.softmax(1).numpy(), np.eye(3)[target].transpose(0, 3, 1, 2)
    weight = 1 / r.sum((0, 2, 3)) ** 2
    expected["gdice"] = 1 - 2 * weight @ (r * p).sum((0, 2, 3)) / (weight @ (r + p).sum((0, 2, 3)))
    expected["focal"] = -(r * (1 - p) ** 2 * np.log(p)).sum(1).mean()
    padded = (
        torch.nn.functional.pad(logits, (0, 5)),
        torch.nn.functional.pad(target, (0, 5), value=255),
    )
    for name, value in expected.items():
        assert float(loss_named(name)(*padded, known)) == pytest.approx(float(value), rel=1e-4), (
            name
        )


def test_soft_cldice_is_cldice_for_sure_predictions():
    truth, predicted = torch.zeros(2, 1, 32, 32, dtype=int)
    truth[0, 16, 4:28], predicted[0, 16, 4:16] = 1, 1
    logits = 50.0 * torch.stack([1 - predicted, predicted], 1)
    recall = (12 + 1) / (24 + 1)  # with the reference's smoothing of 1
    assert float(loss_named("cldice")(logits, truth, None)) == pytest.approx(
        1 - 2 * recall / (1 + recall)
    )


def test_a_class_that_was_not_annotated_is_not_taught_as_background():
    says_second = torch.tensor([0.0, 0, 20])[None, :, None, None].expand(1, 3, 4, 4)
    background, loss = torch.zeros(1, 4, 4, dtype=int), loss_named("ce")
    assert loss(says_second, background, torch.tensor([[True, False]])) < 1e-6
    assert loss(says_second, background, torch.tensor([[True, True]])) > 19
