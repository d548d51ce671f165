"""Lengths and widths of cracks whose true size is known."""

import numpy as np
import pytest

from structdamage.inference.measure import measure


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
        assert crack.length_px == pytest.approx(300, rel=0.03), degrees
        # On an exact diagonal, pixels can only draw multiples of 0.71 px.
        drawn = crack.area_px / 300 if degrees % 90 == 45 else width
        assert crack.mean_width_px == pytest.approx(drawn, abs=0.5), degrees
        assert crack.max_width_px == pytest.approx(width, abs=1.5), degrees


def test_curves_and_branches_count_in_full():
    ring = np.abs(np.hypot(*np.mgrid[-170:170, -170:170]) - 120) < 3
    (circle,) = measure(ring.view(np.uint8))
    (cross,) = measure(straight(300, 5, 20) | straight(200, 5, 100))
    assert circle.length_px == pytest.approx(2 * np.pi * 120, rel=0.03)
    assert cross.length_px == pytest.approx(500, rel=0.03)
