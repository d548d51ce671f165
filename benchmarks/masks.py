"""Mask metrics beside their plain versions, and crack lengths beside SUT-Crack's measured ones."""

import argparse
import time
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import binary_dilation, distance_transform_edt
from skimage.morphology import disk, skeletonize

from structdamage.inference.measure import measure
from structdamage.metrics.mask_scores import centreline_hits, tolerant_hits

MM_PER_PX = 0.2219  # a third party's figure; the authors give none

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "sut_crack", type=Path, help="the folder with 1-Segmentation and 4-Crack Length"
)
args = parser.parse_args()


def mask(name):
    return (
        cv2.imread(str(args.sut_crack / f"1-Segmentation/Ground Truth/{name}.png"), 0) > 0
    ).view(np.uint8)


def plain(select, p, g):
    p, g = p.view(bool), g.view(bool)
    return tuple(
        int(value) for part in (select(p, g), select(g, p)) for value in (part.sum(), len(part))
    )


VERSIONS = {
    "tolerant F1": {
        "ours": tolerant_hits,
        "SciPy distance transform": lambda p, g: plain(
            lambda a, b: distance_transform_edt(~b)[a] <= 2, p, g
        ),
        "SciPy dilation": lambda p, g: plain(lambda a, b: binary_dilation(b, disk(2))[a], p, g),
    },
    "clDice": {
        "ours": centreline_hits,
        "scikit-image": lambda p, g: plain(lambda a, b: b[skeletonize(a)], p, g),
    },
}
pairs = [(np.roll(truth, 5, 0), truth) for truth in map(mask, range(1, 131, 26))]
for metric, versions in VERSIONS.items():
    for name, version in versions.items():
        start, results = time.perf_counter(), [version(*pair) for pair in pairs]
        seconds = (time.perf_counter() - start) / len(pairs)
        is_equal = results == [versions["ours"](*pair) for pair in pairs]
        print(
            f"{metric:12} {name:25} {seconds * 1000:7.1f} ms a pair, equal to ours: {is_equal}",
            flush=True,
        )

lines = (args.sut_crack / "4-Crack Length/Crack Length.txt").read_text().splitlines()[1:]
theirs = {name: float(cm) for name, cm in map(str.split, filter(str.strip, lines))}
ours = np.array(
    [sum(crack.length for crack in measure(mask(name))) * MM_PER_PX / 10 for name in theirs]
)
ratio = ours / list(theirs.values())
print(
    f"{len(ours)} lengths: correlation {np.corrcoef(ours, list(theirs.values()))[0, 1]:.3f},"
    f" median ratio {np.median(ratio):.3f}, median error {np.median(abs(ratio - 1)):.1%},"
    f" within 10%: {np.mean(abs(ratio - 1) <= 0.1):.0%};"
    f" median error at the fitted scale {np.median(abs(ratio / np.median(ratio) - 1)):.1%}"
)
