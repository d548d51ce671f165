"""Masks as regions, shares of boxes and polygons."""

import numpy as np
import pytest

from structdamage.exports import outlines


def drawn(*lines):
    return np.array([[character == "#" for character in line] for line in lines], np.uint8)


def test_background_and_ignored_pixels_are_no_region():
    regions = outlines.regions(np.array([[0, 1, 255, 11]], np.uint8))
    assert {class_id: region.tolist() for class_id, region in regions} == {
        1: [[0, 1, 0, 0]],
        11: [[0, 0, 0, 1]],
    }


@pytest.mark.parametrize(
    ("region", "ring_count"),
    [
        pytest.param(drawn("...", "..."), 0, id="empty"),
        pytest.param(drawn("...", ".#."), 1, id="dot"),
        pytest.param(drawn("#...", ".#..", "..#."), 1, id="line"),
        pytest.param(drawn("##..#", "#...#"), 2, id="two pieces"),
        pytest.param(drawn("######", "#...##", "#...##", "######"), 1, id="hole"),
    ],
)
def test_polygons_cover_exactly_their_region(region, ring_count):
    rings = outlines.polygons(region)
    assert len(rings) == ring_count
    assert all(len(ring) >= 3 for ring in rings)
    assert outlines.overlap(region, rings) == (region.sum(), region.sum())


def test_pixels_outside_every_box_go_to_the_first():
    first, second = outlines.share_out(drawn("########"), [[0, 0, 1, 1], [3, 0, 1.5, 1]])
    np.testing.assert_array_equal(first, drawn("###..###"))
    np.testing.assert_array_equal(second, drawn("...##..."))
