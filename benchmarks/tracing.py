"""How much tracing finds on real pictures: families under scrambled names, and planted cuts."""

import argparse
import hashlib
import random
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np

import structdamage
from structdamage.builders.files.walk import is_image
from structdamage.dataset.reader import Dataset
from structdamage.imaging.decode import decode_rgb
from structdamage.matching.sets import DisjointSets

CUTS = {
    "128 px": {"side": 128},
    "128 px, plainest of 20": {"side": 128, "tries": 20},
    "227 px": {"side": 227},
    "turned, mirrored, recoloured": {"side": 160, "turned": True},
    "halved": {"side": 128, "scale": 2.0},
    "doubled": {"side": 320, "scale": 0.5},
    "squashed 4:3": {"side": 224, "squash": 4 / 3},
    "squashed 16:9": {"side": 224, "squash": 16 / 9},
}


def images_in(folder):
    return sorted(path for path in Path(folder).rglob("*") if is_image(path.name))


def families(folder, pattern):
    """Each file whose name gives it a family must share pixels, by links alone, with its kin."""
    files = [path for path in images_in(folder) if re.search(pattern, path.as_posix())]
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "raw/scrambled")
        source.mkdir(parents=True)
        number_of = {}
        for number, path in enumerate(files):
            name = hashlib.sha256(bytes(path)).hexdigest()[:12] + path.suffix
            shutil.copy(path, source / name)
            number_of[f"scrambled/{name}"] = number
        dataset = Dataset(structdamage.build(raw=source.parent, out=Path(scratch, "out")).out)
        pairs = [(link.first_id, link.second_id) for link in dataset.links()]
        manifest = dataset.manifest("id", "duplicate_of").to_pylist()
        pairs += [
            (entry["id"], entry["duplicate_of"]) for entry in manifest if entry["duplicate_of"]
        ]

    sets = DisjointSets(len(files))
    for first, second in pairs:
        sets.join(number_of[first], number_of[second])
    kin = defaultdict(list)
    for number, path in enumerate(files):
        kin[re.search(pattern, path.as_posix())[1]].append(sets.find(number))
    with_kin = [roots for roots in kin.values() if len(roots) > 1]
    largest_parts = [max(Counter(roots).values()) for roots in with_kin]
    linked = sum(size for size in largest_parts if size > 1)
    print(f"{linked} of {sum(map(len, with_kin))} are linked to their family ({len(files)} files)")


def cut(pixels, rng, *, side, scale=1.0, squash=1.0, turned=False, tries=1):
    """A square of this side, or None if the photo is too small for it."""
    height, width = pixels.shape[:2]
    region_wh = round(side * scale * squash**0.5), round(side * scale / squash**0.5)
    if turned:
        region_wh = (round(side * 2**0.5),) * 2
    if region_wh[0] > width or region_wh[1] > height:
        return None
    regions = []
    for _ in range(tries):
        x = rng.randint(0, width - region_wh[0])
        y = rng.randint(0, height - region_wh[1])
        regions.append(pixels[y : y + region_wh[1], x : x + region_wh[0]])
    region = min(regions, key=lambda each: cv2.cvtColor(each, cv2.COLOR_RGB2GRAY).std())
    if not turned:
        filter = cv2.INTER_AREA if scale > 1 else cv2.INTER_LINEAR
        return cv2.resize(region, (side, side), interpolation=filter)
    matrix = cv2.getRotationMatrix2D((region_wh[0] / 2,) * 2, rng.uniform(0, 360), 1)
    matrix[:, 2] -= (region_wh[0] - side) / 2
    mirrored = cv2.warpAffine(region, matrix, (side, side))[:, ::-1]
    gains = [rng.uniform(0.7, 1.2) for _ in range(3)]
    return (255 * (mirrored / 255) ** rng.uniform(0.7, 1.4) * gains).clip(0, 255).astype(np.uint8)


def planted(folders, count):
    """Cuts that claim CC BY, as JPEG of quality 75 to 95, beside non-commercial photos."""
    rng = random.Random(0)
    for folder in folders:
        files = images_in(folder)
        print(f"\n{folder.name}: {len(files)} photos")
        for kind, options in CUTS.items():
            with tempfile.TemporaryDirectory() as scratch:
                photos, cuts = Path(scratch, "raw/photos/crack"), Path(scratch, "raw/cuts/crack")
                photos.mkdir(parents=True)
                cuts.mkdir(parents=True)
                (photos.parent / "source.toml").write_text('license = "CC-BY-NC-4.0"')
                (cuts.parent / "source.toml").write_text('license = "CC-BY-4.0"')
                for number, path in enumerate(files):
                    (photos / f"{number}{path.suffix}").symlink_to(path.absolute())
                parents = {}
                for number in rng.sample(range(len(files)), min(count, len(files))):
                    pixels = cut(decode_rgb(files[number].read_bytes()), rng, **options)
                    if pixels is not None:
                        quality = [cv2.IMWRITE_JPEG_QUALITY, rng.randint(75, 95)]
                        cv2.imwrite(cuts / f"{number}.jpg", pixels[..., ::-1], quality)
                        parents[f"cuts/crack/{number}.jpg"] = (
                            f"photos/crack/{number}{files[number].suffix}"
                        )
                if parents:
                    print(f"  {kind:30} {inherited(Path(scratch), parents)} of {len(parents)}")


def inherited(scratch, parents):
    dataset = Dataset(structdamage.build(raw=scratch / "raw", out=scratch / "out").out)
    entries = {entry["id"]: entry for entry in dataset.manifest().to_pylist()}
    rows = dataset.rows(dataset.info.shards, "id", "commercial_use")
    is_commercial = {row["id"]: row["commercial_use"] for row in rows}
    return sum(
        entries[child]["group"] == entries[parent]["group"]
        and entries[child]["split"] == entries[parent]["split"]
        and not is_commercial[entries[child]["duplicate_of"] or child]
        for child, parent in parents.items()
    )


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["families", "planted"])
parser.add_argument("folders", nargs="+", type=Path)
parser.add_argument("--family", help="a pattern over the path, whose capture names the family")
parser.add_argument("--count", type=int, default=200, help="cuts of each kind, from each folder")
args = parser.parse_args()
if args.job == "families":
    families(args.folders[0], args.family)
else:
    planted(args.folders, args.count)
