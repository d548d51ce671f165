"""`kill -9` a build at random moments: the earlier dataset must load, and the next build be clean."""

import argparse
import hashlib
import random
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import datasets
from timing import STRUCTDAMAGE

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("raw", type=lambda path: Path(path).absolute())
parser.add_argument("--kills", type=int, default=20)
args = parser.parse_args()
datasets.disable_progress_bars()


def checksums(out):
    files = (path for path in out.rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path.relative_to(out): hashlib.md5(path.read_bytes()).digest() for path in files}


def ids(out):
    stream = datasets.load_dataset(str(out), streaming=True, columns=["id"])
    return sorted(row["id"] for split in stream.values() for row in split)


with tempfile.TemporaryDirectory() as scratch:
    out, saved = Path(scratch, "structdamage"), Path(scratch, "saved")
    build = [*STRUCTDAMAGE, "build", "--raw", args.raw, "--out", out]
    subprocess.run(
        [*build, *sorted(p.name for p in args.raw.iterdir())[::2]], check=True, capture_output=True
    )
    before, start = ids(shutil.copytree(out, saved)), time.perf_counter()
    subprocess.run(build, check=True, capture_output=True)
    seconds, clean, after = time.perf_counter() - start, checksums(out), ids(out)
    rng, outcomes = random.Random(0), []
    while len(outcomes) < args.kills:
        shutil.rmtree(out)
        shutil.copytree(saved, out)
        with subprocess.Popen(
            build, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            time.sleep(rng.uniform(0.1, 1) * seconds)
            process.kill()
        if process.returncode:
            outcomes.append([before, after].index(ids(out)))
            subprocess.run(build, check=True, capture_output=True)
            assert checksums(out) == clean
    print(
        f"{len(outcomes)} kills: {outcomes.count(0)} left the earlier dataset, the rest the new one; all rebuilt clean"
    )
