"""`evolve` on sequences that are made from real photos: evolution.py SEGMENTER FOLDER COUNT.

FOLDER has DeepCrack's test_img and test_lab. A photo's crack is painted out, and then revealed
from frame 5 on. The same is filmed steadily, and with every fault of a shaking camera. Then the
photo is split along its crack, and the halves are moved apart.
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

import structdamage

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model")
parser.add_argument("folder", type=Path)
parser.add_argument("count", type=int)
parser.add_argument("--skip", type=int, default=0, help="so many photos, that were tuned on")
parser.add_argument("--keep", type=Path, help="a folder for the frames and results")
args = parser.parse_args()
FRAMES = 10
ONSET = 5
OPENINGS_PX = (0, 0, 2, 3, 5, 8)


def photos():
    """Those with one thin crack from left to right; then those from top to bottom, turned."""
    paths = sorted((args.folder / "test_lab").glob("*.png"))
    for turns, path in itertools.product((0, 1), paths):
        mask = np.rot90(np.asarray(Image.open(path).convert("L")) > 127, turns).astype(np.uint8)
        heights = mask.sum(axis=0)
        rows = np.flatnonzero(mask.any(axis=1))
        crosses = (heights > 0).mean() > 0.9 and rows[0] > 40 and rows[-1] < len(mask) - 40
        if crosses and heights.mean() < 9 and heights.max() < 40:
            (image,) = (args.folder / "test_img").glob(f"{path.stem}.*")
            pixels = np.rot90(np.asarray(Image.open(image).convert("RGB")), turns)
            yield path.stem, pixels.copy(), mask.copy()


def revealed(pixels, mask):
    covered = cv2.dilate(mask, np.ones((9, 9), np.uint8))
    sound = cv2.inpaint(pixels, covered, 5, cv2.INPAINT_TELEA)
    width = mask.shape[1]
    for number in range(FRAMES):
        frame = sound.copy()
        tip = width * max(0, number - ONSET + 1) // (FRAMES - ONSET)
        frame[:, :tip] = pixels[:, :tip]
        yield frame


def shaken(frames, rng):
    """Up to 15 px of drift, 2 degrees and 25% darker; noise; and a blurred first frame."""
    frames = list(frames)
    heading = rng.uniform(0, 2 * np.pi)
    for number, frame in enumerate(frames):
        share = number / (len(frames) - 1)
        height, width = frame.shape[:2]
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * share, 1)
        matrix[:, 2] += 15 * share * np.array([np.cos(heading), np.sin(heading)])
        moved = cv2.warpAffine(
            frame, matrix, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
        )
        if number == 0:
            moved = cv2.GaussianBlur(moved, (0, 0), 2.5)
        noisy = moved * (1 - 0.25 * share) + rng.normal(0, 4, moved.shape)
        yield noisy.clip(0, 255).astype(np.uint8)


def opened(pixels, mask):
    """The lower half moves down, and the gap is as dark as the crack's darkest pixels."""
    grey = cv2.GaussianBlur(pixels.mean(axis=2), (0, 0), 0.7)
    columns = np.flatnonzero(mask.any(axis=0))
    darkest = np.where(mask, grey, 999).argmin(axis=0)
    middle = np.interp(np.arange(mask.shape[1]), columns, darkest[columns]).round()
    colour = np.percentile(pixels[mask > 0], 5, axis=0)
    y = np.arange(len(mask))[:, None]
    slope = np.gradient(ndimage.gaussian_filter1d(middle, 12))
    across = 1 / np.median(np.hypot(1, slope))  # it moves down, not square to the crack
    for gap in (0, *OPENINGS_PX):
        frame = np.where((y > middle)[..., None], np.roll(pixels, gap, axis=0), pixels)
        frame[(y > middle) & (y <= middle + gap)] = colour
        yield frame, gap * across


def evolved(frames, name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(args.keep or scratch, name)
        (folder / "frames").mkdir(parents=True)
        for number, frame in enumerate(frames):
            Image.fromarray(frame).save(folder / f"frames/{number:02}.png", compress_level=1)
        return structdamage.evolve(args.model, folder / "frames", out=folder / "out")


print("photo: steady length, shaken, false growth, onset, set aside,")
print("errors of the openings, false growth while it opens")
for name, pixels, mask in list(photos())[args.skip : args.skip + args.count]:
    rng = np.random.default_rng(0)
    steady = evolved(revealed(pixels, mask), f"{name}-steady")
    rough = evolved(shaken(revealed(pixels, mask), rng), f"{name}-shaken")
    frames, gaps_px = zip(*opened(pixels, mask))
    opening = evolved(shaken(frames, rng), f"{name}-opened")
    final_px = rough.frames[-1]["length_px"]
    early_px = max(line["length_px"] for line in rough.frames if line["frame"] < ONSET)
    while_opening_px = max(line["length_px"] for line in opening.frames)
    errors = [round(line["opening_px"] - gaps_px[line["frame"]], 1) for line in opening.frames]
    print(
        f"{name}: {steady.frames[-1]['length_px']:.0f} px, {final_px:.0f} px,"
        f" {early_px / max(final_px, 1):.1%}, frame {rough.onset_frame}, {len(rough.set_aside)},"
        f" {[float(error) for error in errors]}, {while_opening_px / max(final_px, 1):.1%}",
        flush=True,
    )
