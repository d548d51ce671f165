"""Growth with size: builds of synthetic tiles, many equal files, and the candidate search alone."""

import argparse
import shutil
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import simplejpeg
from timing import STRUCTDAMAGE, run

from structdamage.builders.synthetic import surface
from structdamage.dataset.reader import Dataset
from structdamage.matching import candidates

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["build", "equal", "search"])
parser.add_argument("sizes", nargs="+", type=int)
args = parser.parse_args()


def draw(job):
    """Every tenth tile is a mirrored copy of the one before."""
    folder, start = job
    for number in range(start, start + 1000):
        is_copy = number % 10 == 9
        pixels = surface(number - is_copy, (128, 128))[:, :: -1 if is_copy else 1]
        path = folder / ("crack" if number % 20 < 10 else "intact") / f"{start}/{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(
            simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), 75, colorsubsampling="420")
        )


def timed(title, *arguments):
    seconds, megabytes = run([*STRUCTDAMAGE, *arguments], scratch)
    print(f"{title:48} {seconds:7.2f} s {megabytes:6.0f} MB", flush=True)


for size in args.sizes:
    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "raw/tiles")).mkdir(parents=True)
        if args.job == "build":
            with ProcessPoolExecutor() as pool:
                list(pool.map(draw, [(folder, start) for start in range(0, size, 1000)]))
            timed(f"build {size:,}", "build")
            timed("  unchanged", "build")
            picture = folder / "crack/0/1.jpg"
            Path(scratch, "a.jpg").write_bytes(picture.read_bytes() + b"\0")
            for options in ([], ["--id", "tiles/crack/0/1.jpg"], ["--image", "a.jpg"]):
                timed(f"  audit {' '.join(options[:1])}", "audit", "structdamage", *options)
            print(" ", Dataset(Path(scratch, "structdamage")).info.tallies["tiles"])
        elif args.job == "equal":
            picture, blank = (simplejpeg.encode_jpeg(p) for p in (surface(1), surface(1) * 0))
            for kind, data, step in (
                ("identical", picture, 0),
                ("re-saved", picture, 1),
                ("blank", blank, 1),
            ):
                for number in range(size):
                    (folder / f"{number}.jpg").write_bytes(data + str(number * step).encode())
                timed(f"dedup {size:,} {kind}", "dedup", folder)
                timed(f"build {size:,} {kind}", "build")
                shutil.rmtree(Path(scratch, "structdamage"))
        else:
            # Random low frequencies, of which the second half are noisy copies of the first.
            rng, half = np.random.default_rng(0), size // 2
            low = rng.normal(0, 16, (half, 8, 8)).astype(np.int8)
            copies = low.transpose(0, 2, 1) + rng.normal(0, 2, low.shape).astype(np.int8)
            start = time.perf_counter()
            pairs = candidates.similar_pairs(
                np.concatenate([low, copies]), np.arange(2 * half), 0.8
            )
            found = np.count_nonzero(pairs.second - pairs.first == half) / half
            print(
                f"search {size:,}: {time.perf_counter() - start:.1f} s, {found:.3%} of copies",
                flush=True,
            )
