"""Mask metrics beside their plain versions, and crack lengths beside SUT-Crack's measured ones."""

import argparse
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_dilation, distance_transform_edt
from skimage.morphology import disk, skeletonize

from structdamage.inference.measure import measure
from structdamage.metrics.mask_scores import Hits, centreline_hits, tolerant_hits

MM_PER_PX = 0.2219  # a third party's figure; the authors give none

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "sut_crack", type=Path, help="the folder with 1-Segmentation and 4-Crack Length"
)
args = parser.parse_args()


def read_mask(name):
    path = args.sut_crack / f"1-Segmentation/Ground Truth/{name}.png"
    return (cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) > 0).view(np.uint8)


def near_by_distance(mask, other):
    return distance_transform_edt(~other)[mask] <= 2


def near_by_dilation(mask, other):
    return binary_dilation(other, disk(2))[mask]


def skeleton_inside(mask, other):
    return other[skeletonize(mask)]


def plain_hits(matches, predicted, truth):
    """`matches` tells, for each pixel of one mask that counts, whether the other mask has it."""
    is_right = matches(predicted.view(bool), truth.view(bool))
    is_found = matches(truth.view(bool), predicted.view(bool))
    return Hits(
        right_px=int(is_right.sum()),
        predicted_px=len(is_right),
        found_px=int(is_found.sum()),
        true_px=len(is_found),
    )


VERSIONS = {
    "tolerant F1": {
        "ours": tolerant_hits,
        "SciPy distance transform": partial(plain_hits, near_by_distance),
        "SciPy dilation": partial(plain_hits, near_by_dilation),
    },
    "clDice": {
        "ours": centreline_hits,
        "scikit-image": partial(plain_hits, skeleton_inside),
    },
}


def time_metrics():
    truths = [read_mask(number) for number in range(1, 131, 26)]
    pairs = [(np.roll(truth, 5, axis=0), truth) for truth in truths]
    for metric, versions in VERSIONS.items():
        for name, version in versions.items():
            start = time.perf_counter()
            results = [version(*pair) for pair in pairs]
            milliseconds = 1000 * (time.perf_counter() - start) / len(pairs)
            is_equal = results == [versions["ours"](*pair) for pair in pairs]
            print(
                f"{metric:12} {name:25} {milliseconds:7.1f} ms a pair, equal to ours: {is_equal}",
                flush=True,
            )


def compare_lengths():
    lines = (args.sut_crack / "4-Crack Length/Crack Length.txt").read_text().splitlines()[1:]
    theirs_cm = []
    ours_cm = []
    for line in filter(str.strip, lines):
        name, length_cm = line.split()
        theirs_cm.append(float(length_cm))
        length_px = sum(crack.length_px for crack in measure(read_mask(name)))
        ours_cm.append(length_px * MM_PER_PX / 10)
    ratio = np.array(ours_cm) / theirs_cm
    error = abs(ratio - 1)
    fitted_error = abs(ratio / np.median(ratio) - 1)
    print(
        f"{len(ours_cm)} lengths: correlation {np.corrcoef(ours_cm, theirs_cm)[0, 1]:.3f},"
        f" median ratio {np.median(ratio):.3f}, median error {np.median(error):.1%},"
        f" within 10%: {np.mean(error <= 0.1):.0%};"
        f" median error at the fitted scale {np.median(fitted_error):.1%}"
    )


time_metrics()
compare_lengths()
