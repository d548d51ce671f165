"""Plant copies and new cracks among real pictures, and count what each tool makes of them."""

import argparse
import hashlib
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import changes
import numpy as np
from PIL import Image
from timing import PEERS

import structdamage
from structdamage.imaging.decode import decode_rgb
from structdamage.matching.sets import DisjointSets

CRACKED = 200


def plant(job):
    """Originals are copied as they are; every change is saved as a JPEG, as a user's would be."""
    index, path, folder = job
    (folder / "originals" / f"{index}.jpg").write_bytes(path.read_bytes())
    image, rng = Image.fromarray(decode_rgb(path.read_bytes())), np.random.default_rng(index)
    for change in [*changes.COPIES, *[changes.crack] * (index < CRACKED)]:
        changed, target = change(image, rng), folder / change.__name__ / f"{index}.jpg"
        if changed.format == "JPEG":
            target.write_bytes(changed.fp.getvalue())
        else:
            changed.save(target, quality=95)


def sets_from(tool, folder, peers):
    if tool == "structdamage":
        return structdamage.dedup(folder, trace=False).duplicates
    if tool == "merged-or-linked":
        result = structdamage.dedup(folder)
        pairs = [(names[0], name) for names in result.duplicates for name in names[1:]]
        pairs += [(each.first, each.second) for each in result.related]
        names = sorted({name for pair in pairs for name in pair})
        number_of = {name: number for number, name in enumerate(names)}
        sets = DisjointSets(len(names))
        for first, second in pairs:
            sets.join(number_of[first], number_of[second])
        return [[names[number] for number in each] for each in sets.sets(range(len(names)))]
    out = folder.with_suffix(".json")
    subprocess.run(
        [peers, PEERS / "find_copies.py", tool, folder, out], check=True, capture_output=True
    )
    return json.loads(out.read_text())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--without", type=Path, help="leave out the files that this folder holds")
    parser.add_argument(
        "--tools", default="structdamage,merged-or-linked,imgdd,imagededup,cleanvision"
    )
    parser.add_argument("--peers", default=sys.executable)
    parser.add_argument("--sheet", help="draw the originals that structdamage merges here")
    args = parser.parse_args()

    def by_content(folders):
        paths = sorted(path for folder in folders for path in folder.rglob("*.[jJ][pP][gG]"))
        return {hashlib.sha256(path.read_bytes()).digest(): path for path in paths}

    seen = by_content([args.without]) if args.without else {}
    paths = [path for key, path in sorted(by_content(args.folders).items()) if key not in seen]
    kinds = [change.__name__ for change in (*changes.COPIES, changes.crack)]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "planted")
        for name in ("originals", *kinds):
            (folder / name).mkdir(parents=True)
        with ProcessPoolExecutor() as pool:
            list(pool.map(plant, [(i, path, folder) for i, path in enumerate(paths)], chunksize=8))
        natural = structdamage.dedup(folder / "originals", sheet=args.sheet, trace=False).duplicates
        # Copies that the data came with are no errors. Look at the sheet to confirm them.
        picture = {Path(name).stem: Path(names[0]).stem for names in natural for name in names}
        print(
            f"{len(paths)} originals, {sum(map(len, natural)) - len(natural)} of them copies already"
        )
        print(f"{'% merged with the original':28}", *(f"{k:>10}" for k in kinds), "pictures lost")
        for tool in args.tools.split(","):
            found, lost = {kind: set() for kind in kinds}, set()
            for names in sets_from(tool, folder, args.peers):
                files = [(Path(name).parent.name, Path(name).stem) for name in names]
                originals = {stem for kind, stem in files if kind == "originals"}
                for kind, stem in files:
                    if kind in found and stem in originals:
                        found[kind].add(stem)
                lost.update(sorted({picture.get(stem, stem) for _, stem in files})[1:])
            shares = (len(found[k]) / (CRACKED if k == "crack" else len(paths)) for k in kinds)
            print(
                f"{tool:28}",
                *(f"{100 * share:10.2f}" for share in shares),
                f"{len(lost):13}",
                flush=True,
            )


if __name__ == "__main__":
    main()
