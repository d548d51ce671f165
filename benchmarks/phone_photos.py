"""Builds of turned 12-megapixel photos: phone_photos.py FOLDER COUNT.

Each is put together from four real pictures of FOLDER, and saved on its side with an EXIF tag.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import PEERS, STRUCTDAMAGE, compare, run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("count", type=int)
parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
args = parser.parse_args()
pictures = sorted(args.folder.rglob("*.[jJ][pP][gG]"))


def write_photo(number, size_wh, path):
    rng = np.random.default_rng(number)
    width, height = size_wh
    photo = Image.new("RGB", size_wh)
    for place, index in enumerate(rng.choice(len(pictures), 4, replace=False)):
        quarter = Image.open(pictures[index]).resize((width // 2, height // 2))
        photo.paste(quarter, (place % 2 * width // 2, place // 2 * height // 2))
    tags = Image.Exif()
    tags[0x0112] = 6
    path.parent.mkdir(parents=True, exist_ok=True)
    photo.save(path, quality=93, exif=tags)


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


# The blocks of the first size allow a lossless turn, and those of the second do not.
for size_wh in ((4032, 3024), (4000, 3000)):
    with tempfile.TemporaryDirectory() as scratch:
        raw, out = Path(scratch, "raw"), Path(scratch, "out")
        for number in range(args.count):
            write_photo(number, size_wh, raw / f"phone/Cracked/{number}.jpg")
        ours = [*STRUCTDAMAGE, "build", "--raw", raw, "--no-trace"]
        recipe = [args.peers, PEERS / "build_recipe.py", raw]
        compare(f"{size_wh}", {"structdamage": ours, "imagefolder + imagehash": recipe}, runs=1)
        cold_s, _ = run([*ours, "--out", out], watch_memory=False)
        print(f"  {megabytes(raw):.0f} MB became {megabytes(out / 'data'):.0f} MB")
        write_photo(args.count, (640, 480), raw / "phone/Cracked/one-more.jpg")
        more_s, _ = run([*ours, "--out", out], watch_memory=False)
        print(f"  One more photo: {more_s:.1f} s, after {cold_s:.1f} s")

        for path in sorted(raw.rglob("*.jpg"))[10:]:
            path.unlink()
        (raw / "phone/source.toml").write_text("tile = 512")
        tiles = Path(scratch, "tiles")
        tiled_s, _ = run([*ours, "--out", tiles], watch_memory=False)
        print(
            f"  tile = 512: {megabytes(raw):.0f} MB became {megabytes(tiles / 'data'):.0f} MB,"
            f" and {megabytes(tiles / '.cache'):.0f} MB of cache, in {tiled_s:.1f} s"
        )
