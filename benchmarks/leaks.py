"""The test rows that overlap a training row, by a check that shares no code with tracing.

OpenCV's SIFT points, mirrored too, vote for training rows; a similarity fit and the correlation of
the evened pictures decide. For tiles of one size, `--corners` also slides each test tile's corners
over every training tile in steps of 10 px, which finds overlaps too thin for SIFT.
"""

import argparse
from collections import Counter
from multiprocessing import Pool

import cv2
import faiss
import numpy as np
from scipy.fft import dct

from structdamage.dataset.reader import Dataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("dataset")
parser.add_argument("--corners", action="store_true")
parser.add_argument("--share", type=float, default=0.1, help="of a test row's area")
args = parser.parse_args()
cv2.setNumThreads(0)
faiss.omp_set_num_threads(1)
PATCH, STEP = 17, 10


def pictures(split):
    dataset = Dataset(args.dataset)
    shards = [shard for shard in dataset.info.shards if shard.split == split]
    files = (row["image"]["bytes"] for row in dataset.rows(shards, "image"))
    return [cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_GRAYSCALE) for data in files]


def evened(grey):
    detail = cv2.GaussianBlur(grey.astype(np.float32), (0, 0), 0.8)
    detail -= cv2.blur(detail, (17, 17))
    return detail / (np.sqrt(cv2.blur(detail * detail, (33, 33)).clip(0)) + 0.3)


def overlaps(test, train, matrix):
    """`matrix` takes the training picture onto the test picture."""
    size = test.shape[::-1]
    shared = cv2.warpAffine(np.ones_like(train), matrix, size, flags=cv2.INTER_NEAREST) > 0
    if shared.mean() < args.share:
        return False
    moved = cv2.warpAffine(evened(train), matrix, size)
    return np.corrcoef(evened(test)[shared], moved[shared])[0, 1] > 0.6


def sift(grey):
    detector = cv2.SIFT_create(nfeatures=grey.size // 250, contrastThreshold=0.01)
    pixels = (128 + 40 * evened(grey)).clip(0, 255).astype(np.uint8)
    points, descriptors = detector.detectAndCompute(pixels, None)
    if not points:
        return np.empty((0, 2), np.float32), np.empty((0, 128), np.float32)
    return cv2.KeyPoint_convert(points), descriptors


def by_sift(number):
    """The test pictures that this training picture overlaps."""
    places, descriptors = sift(TRAIN[number])
    if not len(places):
        return set()
    nearest = INDEX.search(descriptors, 3)[1]
    owners = OWNER[nearest]
    found = set()
    for owner, votes in Counter(owners.ravel().tolist()).most_common(4):
        rows, ranks = np.nonzero(owners == owner)
        if votes >= 3:
            matrix, inliers = cv2.estimateAffinePartial2D(
                places[rows], PLACES[nearest[rows, ranks]]
            )
            is_fit = matrix is not None and inliers.sum() >= 3
            is_plausible = is_fit and 0.5 < np.hypot(*matrix[0, :2]) < 2
            if is_plausible and overlaps(VIEWS[owner], TRAIN[number], matrix):
                found.add(owner // 2)
    return found


def patches(grey, step):
    blurred = cv2.GaussianBlur(grey.astype(np.float32), (3, 3), 0)
    windows = np.lib.stride_tricks.sliding_window_view(blurred, (PATCH, PATCH))[::step, ::step]
    vectors = windows[..., 1::2, 1::2].reshape(-1, 64) @ FREQUENCIES
    return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6)


def by_corners(number):
    train = TRAIN[number]
    last = len(train) - PATCH
    scores, nearest = INDEX.search(patches(train, STEP), 2)
    found = set()
    for place, rank in zip(*np.nonzero(scores > 0.85)):
        view, corner = divmod(nearest[place, rank], 4)
        y, x = np.multiply(divmod(corner, 2), last) - np.multiply(
            divmod(place, last // STEP + 1), STEP
        )
        if view // 8 not in found and overlaps(
            VIEWS[view], train, np.float32([[1, 0, x], [0, 1, y]])
        ):
            found.add(view // 8)
    return found


def leaked(vectors, search, metric, probes):
    global INDEX
    width = vectors.shape[1]
    INDEX = faiss.IndexIVFFlat(faiss.IndexFlat(width, metric), width, 1024, metric)
    INDEX.cp.niter = 4
    INDEX.train(vectors[:: len(vectors) // 50_000 + 1])
    INDEX.add(vectors)
    INDEX.nprobe = probes
    with Pool() as pool:
        return set().union(*pool.map(search, range(len(TRAIN)), 100))


TEST, TRAIN = pictures("test"), pictures("train")
VIEWS = [view for grey in TEST for view in (grey, grey[:, ::-1].copy())]
with Pool() as pool:
    described = pool.map(sift, VIEWS, 100)
PLACES = np.concatenate([places for places, _ in described])
OWNER = np.repeat(np.arange(len(VIEWS)), [len(places) for places, _ in described])
found = leaked(np.concatenate([each for _, each in described]), by_sift, faiss.METRIC_L2, 2)
print(f"SIFT: {len(found)} of {len(TEST)} test rows ({len(found) / len(TEST):.2%})", flush=True)

if args.corners:
    cosines = dct(np.eye(8), norm="ortho", axis=0)
    frequency = np.hypot(*np.indices((8, 8))).ravel()
    middle = np.argsort(frequency)[3:35]
    FREQUENCIES = (np.kron(cosines, cosines)[middle] * frequency[middle, None] ** 1.3).T
    FREQUENCIES = FREQUENCIES.astype(np.float32)
    VIEWS = [np.rot90(view, turns).copy() for view in VIEWS for turns in range(4)]
    corners = np.concatenate([patches(view, len(view) - PATCH) for view in VIEWS])
    thin = leaked(corners, by_corners, faiss.METRIC_INNER_PRODUCT, 4)
    both = found | thin
    print(f"Corners: {len(thin)}; either: {len(both)} ({len(both) / len(TEST):.2%})")
