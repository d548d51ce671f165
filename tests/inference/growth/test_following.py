"""Growth from a shaking camera, with a plain threshold in place of a network."""

import cv2
import numpy as np
import pytest
from helpers import textured

from structdamage.inference.growth.curves import Curves
from structdamage.inference.growth.following import CrackMasks, aligned, follow_cracks
from structdamage.inference.growth.frames import Frame

SIZE = (360, 280)


def dark_pixels(pixels):
    mask = (pixels.mean(axis=2) < 0.3 * np.median(pixels)).view(np.uint8)
    return CrackMasks(sure=mask, with_specks=mask)


def wall(*, length=0, opening=0, seed=3):
    """It has an old crack of 200 by 3 pixels."""
    pixels = (0.6 * textured(seed, SIZE) + 70).astype(np.uint8)
    pixels[200 : 203 + opening, 80:280] = 15
    pixels[70:73, 60 : 60 + length] = 15
    return pixels


def filmed(pixels, share, rng):
    matrix = cv2.getRotationMatrix2D((180, 140), 2 * share, 1)
    matrix[:, 2] += np.array([12, -9]) * share
    moved = cv2.warpAffine(
        pixels, matrix, SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return (moved * (1 - share / 4) + rng.normal(0, 3, moved.shape)).clip(0, 255).astype(np.uint8)


def followed(pictures, *, shaking=True):
    rng = np.random.default_rng(0)
    if shaking:
        pictures = [
            filmed(each, number / len(pictures), rng) for number, each in enumerate(pictures)
        ]
    frames = [Frame(number, str(number), each) for number, each in enumerate(pictures)]
    curves = Curves(fps=None, mm_per_px=None)
    set_aside = {}
    for each in follow_cracks(dark_pixels, aligned(frames, None, set_aside)):
        curves.add(each)
    return curves, set_aside


def column(curves, name):
    return [line[name] for line in curves.table()]


def test_drift_and_a_blurred_first_frame_invent_no_growth():
    lengths = [0, 0, 0, 0, 60, 120, 240]
    pictures = [wall(length=length) for length in lengths]
    pictures[0] = cv2.GaussianBlur(pictures[0], (0, 0), 2.5)
    curves, set_aside = followed(pictures)
    assert set_aside == {"0": "it is blurred"}
    assert curves.start_frames == [1, 2, 3]
    assert curves.onset_frame() == 4
    assert column(curves, "length_px") == pytest.approx(lengths[1:], abs=5)
    assert column(curves, "total_length_px") == pytest.approx(np.add(lengths[1:], 200), abs=8)


def test_a_crack_that_only_opens_is_seen_and_gets_no_longer():
    openings = [0, 0, 2, 5, 14]
    curves, _ = followed([wall(opening=opening) for opening in openings])
    assert column(curves, "opening_px") == pytest.approx(openings, abs=0.6)
    assert column(curves, "length_px") == [0] * 5
    assert curves.onset_frame() == 2


def test_a_branch_that_an_opening_moves_is_not_new_but_one_that_grows_is():
    def opened(gap, length):
        pixels = wall(length=length)
        pixels[235:238, 120:160] = 15
        pixels[203 + gap :] = pixels[203 : SIZE[1] - gap].copy()
        pixels[203 : 203 + gap, 80:280] = 15
        return pixels

    curves, _ = followed([opened(0, 0), opened(0, 0), opened(8, 0), opened(8, 100)])
    assert column(curves, "length_px") == pytest.approx([0, 0, 0, 100], abs=5)


def test_what_shows_in_one_frame_only_is_no_onset():
    curves, _ = followed([wall(length=length) for length in (0, 0, 80, 0, 0)])
    assert curves.onset_frame() is None


def test_frames_that_show_nothing_or_another_place_are_set_aside():
    pictures = [wall(), wall() // 10, wall(seed=4), wall(), np.full_like(wall(), 255), wall()]
    curves, set_aside = followed(pictures, shaking=False)
    assert column(curves, "frame") == [0, 3, 5]
    assert "darker" in set_aside["1"]
    assert "cannot be aligned with 0" in set_aside["2"]
    assert "overexposed" in set_aside["4"]


@pytest.mark.parametrize("seed", range(4))
def test_a_photo_by_hand_is_measured_in_the_first_ones_pixels(seed):
    """From another distance and angle, in another size and light."""
    rng = np.random.default_rng(seed)
    corners = np.float32([[0, 0], [360, 0], [360, 280], [0, 280]])
    seen = corners * 1.3 + 30 + rng.uniform(-28, 28, (4, 2)).astype(np.float32)
    matrix = cv2.getPerspectiveTransform(corners, seen)
    later = cv2.warpPerspective(wall(length=150), matrix, (520, 420), borderValue=(120,) * 3)
    later = np.rot90(later * np.linspace(0.7, 1, 520)[:, None], seed).astype(np.uint8)
    curves, _ = followed([wall(), np.ascontiguousarray(later)], shaking=False)
    assert column(curves, "length_px") == pytest.approx([0, 150], abs=5)
    assert column(curves, "opening_px") == pytest.approx([0, 0], abs=0.5)


def test_a_surface_without_texture_is_taken_as_steady():
    plain = np.full((120, 160, 3), 170, np.uint8)
    cracked = plain.copy()
    cracked[50:53, 20:120] = 15
    curves, set_aside = followed([plain, plain, cracked], shaking=False)
    assert not set_aside
    assert column(curves, "length_px") == pytest.approx([0, 0, 100], abs=2)
