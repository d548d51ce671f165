"""The commands that train, use or compare, by the command line and from Python.

model_commands.py SEGMENTER CLASSIFIER --dataset A B --photos A B --frames A B, each small and large.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from timing import PEERS, STRUCTDAMAGE, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("segmenter", type=os.path.abspath)
parser.add_argument("classifier", type=os.path.abspath, help="of damaged")
for option in ("--dataset", "--photos", "--frames"):
    parser.add_argument(option, nargs="*", default=[], type=os.path.abspath)
args = parser.parse_args()


def seconds(command):
    """With an empty cache."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["STRUCTDAMAGE_CACHE"] = f"{folder}/cache"
        return run(command, folder, watch_memory=False)[0]


def both(title, words, call, peer=None):
    by_command = seconds([*STRUCTDAMAGE, *words])
    by_python = seconds([sys.executable, "-c", f"import structdamage; structdamage.{call}"])
    beside = f", peer {seconds(peer):.1f} s" if peer else ""
    print(f"{title}: command {by_command:.1f} s, Python {by_python:.1f} s{beside}", flush=True)


for data in args.dataset:
    name = Path(data).name
    both(
        f"train, 10 steps, {name}",
        ["train", "classify", data, "--target", "damaged", "--max-steps", 10, "--out", "x"],
        f"train_classifier({data!r}, target='damaged', max_steps=10, out='x')",
    )
    both(
        f"evaluate, {name}",
        ["evaluate", args.classifier, data, "--keep-seen", "--out", "x"],
        f"evaluate({args.classifier!r}, {data!r}, keep_seen=True, out='x')",
    )
    both(
        f"review, {name}",
        ["review", data, "--no-pretrained", "--out", "x"],
        f"review({data!r}, pretrained=False, out='x')",
    )
    both(f"diff, {name}", ["diff", args.dataset[0], data], f"diff({args.dataset[0]!r}, {data!r})")
for photos in args.photos:
    both(
        f"predict, {Path(photos).name}",
        ["predict", args.classifier, photos, "--out", "x"],
        f"predict({args.classifier!r}, {photos!r}, out='x')",
        peer=[sys.executable, PEERS / "predict_dataloader.py", args.classifier, photos],
    )
for frames in args.frames:
    both(
        f"predict masks, {Path(frames).name}",
        ["predict", args.segmenter, frames, "--out", "x"],
        f"predict({args.segmenter!r}, {frames!r}, out='x')",
    )
    both(
        f"evolve, {Path(frames).name}",
        ["evolve", args.segmenter, frames, "--out", "x"],
        f"evolve({args.segmenter!r}, {frames!r}, out='x')",
    )
