"""Fragments are joined into cracks, and specks are left out."""

from types import SimpleNamespace

import numpy as np
import pytest

from structdamage.inference.cracks import find_cracks
from structdamage.inference.masks import Decision, without_specks
from structdamage.inference.measure import measure_joined


def dashed():
    """A crack of four dashes, a whole one 30 pixels beside it, and a speck."""
    mask = np.zeros((120, 260), np.uint8)
    for left in range(10, 250, 60):
        mask[20:23, left : left + 50] = 1
    mask[53:56, 10:210] = 1
    mask[100:104, 100:104] = 1
    return mask


def test_the_dashes_of_one_crack_are_joined_but_not_its_neighbour():
    mask = dashed()
    cracks = find_cracks(mask, foreground=0.9 * mask)
    assert [crack.confidence for crack in cracks] == pytest.approx([0.9, 0.9, 0.9 * 16 / 128])
    joined = measure_joined(cracks[0].places, picture_width=260)
    assert (joined.x, joined.y, joined.fragments, joined.area_px) == (10, 20, 4, 600)
    assert joined.length_px == pytest.approx(200, rel=0.03)
    assert joined.mean_width_px == pytest.approx(3, abs=0.1)


@pytest.mark.parametrize(("least", "kept"), [(None, 3), (0.5, 2), (0.95, 0)])
def test_specks_leave_the_mask_but_other_classes_stay(least, kept):
    mask = dashed()
    mask[110:112, 200:202] = 2
    foreground = 0.9 * (mask > 0)
    decision = Decision(mask, confidence=np.full(mask.shape, 0.9), foreground=foreground)
    info = SimpleNamespace(classes=["crack", "pothole"], least_confidence=least)
    cracks = without_specks(decision, info)
    assert len(cracks) == kept
    assert (mask == 1).sum() == sum(len(crack.places) for crack in cracks)
    assert (mask == 2).sum() == 4
