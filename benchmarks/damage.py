"""How faint a change keeps two pictures of one place from being merged."""

import argparse
import random
import tempfile
from pathlib import Path

import changes
import numpy as np
from PIL import Image

import structdamage
from structdamage.builders.files.walk import is_image
from structdamage.imaging.decode import decode_rgb

CHANGES = [(changes.hairline, levels) for levels in (30, 20, 15, 10)]
CHANGES += [(changes.patch, levels) for levels in (20, 10, 5)]
CHANGES += [(changes.stain, levels) for levels in (20, 10)]
CHANGES += [(changes.patch, 0)]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folders", nargs="+", type=Path)
parser.add_argument("--count", type=int, default=100, help="pictures from each folder")
args = parser.parse_args()

pictures = []
for folder in args.folders:
    files = sorted(path for path in folder.rglob("*") if is_image(path.name))
    pictures += [
        decode_rgb(path.read_bytes()) for path in random.Random(0).sample(files, args.count)
    ]


def merged(change, levels, noise, quality):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for number, pixels in enumerate(pictures):
            for name, shot in (("before", pixels), ("after", change(pixels, rng, levels))):
                shot = np.rint(shot + rng.normal(0, noise, (*shot.shape[:2], 1)))
                path = Path(scratch, f"{number}-{name}.{'jpg' if quality else 'png'}")
                image = Image.fromarray(shot.clip(0, 255).astype(np.uint8))
                image.save(path, quality=quality, compress_level=0)
        sets = structdamage.dedup(scratch, trace=False).duplicates
    stems = [{Path(name).stem for name in names} for names in sets]
    return sum(
        any({f"{number}-before", f"{number}-after"} <= names for names in stems)
        for number in range(len(pictures))
    )


print(f"Pairs merged, of {len(pictures)}")
print(f"{'':22}", *(f"{change.__name__:>8} {levels:2}" for change, levels in CHANGES))
for noise in (0, 3):
    for quality in (None, 90, 75):
        counts = [merged(change, levels, noise, quality) for change, levels in CHANGES]
        title = f"noise {noise}, {f'JPEG {quality}' if quality else 'PNG'}"
        print(f"{title:22}", *(f"{count:11}" for count in counts), flush=True)
