"""Metrics and losses, against check values and independent implementations."""

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import distance_transform_edt
from segmentation_models_pytorch import losses as smp
from skimage.morphology import skeletonize
from sklearn import metrics

from structdamage.builders.synthetic import cracked
from structdamage.imaging.skeleton import skeleton
from structdamage.metrics import mask_scores, scores
from structdamage.taxonomy import IDS
from structdamage.train.losses import loss_named
from structdamage.train.tasks.segment import class_numbers, fit_temperature


@pytest.mark.filterwarnings("ignore")
@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 5)), min_size=1, max_size=40))
def test_classification_metrics_are_scikit_learns(pairs):
    truth, predicted = zip(*pairs)
    expected = {
        "accuracy": metrics.accuracy_score(truth, predicted),
        "kappa": np.nan_to_num(metrics.cohen_kappa_score(truth, predicted)),
    }
    for average in ("macro", "weighted"):
        values = metrics.precision_recall_fscore_support(
            truth, predicted, average=average, zero_division=0
        )
        expected |= {
            f"{average}_{name}": v for name, v in zip(("precision", "recall", "f1"), values)
        }
    metric = scores.Classification(keep_in_memory=True)
    assert metric.compute(predictions=predicted, references=truth) == pytest.approx(expected)


def test_intervals_widen_when_pictures_come_in_groups():
    truth, predicted = [0] * 400, [0] * 320 + [1] * 80
    low, high = scores.intervals(truth, predicted, range(400), 2)["accuracy"]
    assert (low, high) == pytest.approx((0.8 - 1.96 * 0.02, 0.8 + 1.96 * 0.02), abs=0.01)
    low, high = scores.intervals(truth, predicted, np.arange(400) // 40, 2)["accuracy"]
    assert high - low > 0.3


def scored(predicted, truth, is_thin=(False, True), confidence=None):
    confidence = np.ones(truth.shape) if confidence is None else confidence
    return mask_scores.summarise([mask_scores.count(predicted, confidence, truth, is_thin)])


@pytest.mark.parametrize(
    ("row", "end", "expected"),
    [
        (18, 28, (0, 1, 1, 1, 0)),
        (19, 28, (0, 0, 0, 0, 0)),
        (16, 16, (0.5, 1, 0.5833, 0.7368, 0.6667)),
    ],
)
def test_the_check_values(row, end, expected):
    truth, predicted = np.zeros((2, 32, 32), np.uint8)
    truth[16, 4:28], predicted[row, 4:end] = 1, 1
    keys = ("iou", "tolerant_precision", "tolerant_recall", "tolerant_f1", "cldice")
    assert [scored(predicted, truth)[key] for key in keys] == pytest.approx(expected, abs=1e-4)


@given(st.integers(0, 10**6))
def test_mask_metrics_match_their_plain_definitions(seed):
    rng = np.random.default_rng(seed)
    truth, predicted = (
        rng.choice(3, (24, 31), p=[0.9, 0.06, 0.04]).astype(np.uint8) for _ in range(2)
    )
    truth[:2], confidence = 255, rng.uniform(0.3, 1, truth.shape)
    found, valid = scored(predicted, truth, (False, True, False), confidence), truth != 255
    ious = metrics.jaccard_score(truth[valid], predicted[valid], average=None)
    assert (found["miou"], found["iou"]) == pytest.approx((ious.mean(), ious[1:].mean()))
    assert found["f1"] == pytest.approx(
        metrics.f1_score(truth[valid], predicted[valid], average=None)[1:].mean()
    )
    assert found["pixel_accuracy"] == pytest.approx((truth == predicted)[valid].mean())
    p, g = (predicted == 1) & valid, truth == 1
    assert found["tolerant_precision"] == pytest.approx((distance_transform_edt(~g)[p] <= 2).mean())
    assert found["tolerant_recall"] == pytest.approx((distance_transform_edt(~p)[g] <= 2).mean())
    right, ece = (truth == predicted), 0
    for low in np.arange(15) / 15:
        if (inside := valid & (confidence > low) & (confidence <= low + 1 / 15)).any():
            ece += (
                inside.sum() / valid.sum() * abs(right[inside].mean() - confidence[inside].mean())
            )
    assert found["ece"] == pytest.approx(ece)


@pytest.mark.parametrize("width", [1, 9, 70])
def test_the_tiled_skeleton_is_scikit_images(width):
    mask = cv2.dilate(cracked(width, (1700, 1300))[1], np.ones((width, width), np.uint8))
    np.testing.assert_array_equal(skeleton(mask), skeletonize(mask))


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


def test_mask_values_become_outputs():
    names = ["background", "crack", "longitudinal_crack", "transverse_crack", "pothole", "other"]
    ids = [*(IDS[name] for name in names), 255]
    assert class_numbers(["crack"])[ids].tolist() == [0, 1, 1, 1, 0, 255, 255]
    assert class_numbers(["pothole", "longitudinal_crack"])[ids].tolist() == [
        0,
        255,
        2,
        0,
        1,
        255,
        255,
    ]


def test_temperature_undoes_over_confidence():
    rng = np.random.default_rng(0)
    margin = rng.normal(0, 2, 50_000)
    truth = (rng.random(len(margin)) < 1 / (1 + np.exp(-margin))).astype(int)
    assert fit_temperature(np.stack([0 * margin, 3 * margin]), truth) == pytest.approx(3, rel=0.05)
