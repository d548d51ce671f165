"""The published baselines. RAW holds the real sources named in docs/benchmarks.md."""

import argparse
import json
import random
from pathlib import Path

import structdamage
from structdamage.dataset.reader import Dataset
from structdamage.harmonize.scanning.inputs import original_files
from structdamage.taxonomy import SURFACES

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("raw", type=lambda path: Path(path).absolute())
parser.add_argument("out", type=Path)
parser.add_argument("runs", nargs="*", default=["damaged", "surface", "crackforest", "unseen"])
args = parser.parse_args()
# Small enough for two cores.
CLASSIFIER = {"model": "MobileNetV2", "image_size": 128}
SEGMENTER = {"model": "unet-resnet34", "image_size": 128, "batch_size": 16}
SHOWN_RESULTS = (
    "images",
    "groups",
    "left_out",
    "kept_although",
    "metrics",
    "source_only",
    "per_class",
    "per_source",
)


def link(target, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if not path.is_symlink():
        path.symlink_to(target)


def dataset(name, *sources, **options):
    for source in sources:
        link(args.raw / source, args.out / f"raw-{name}" / source)
    return structdamage.build(
        raw=args.out / f"raw-{name}", out=args.out / f"data-{name}", **options
    ).out


def rounded(value):
    """Every float within it, to 4 places."""
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 4))


def show(title, results):
    shown = {key: results[key] for key in SHOWN_RESULTS if key in results}
    intervals = results.get("intervals", {})
    shown["intervals"] = {key: intervals.get(key) for key in ("accuracy", "macro_f1")}
    print(title, json.dumps(rounded(shown)), flush=True)


def everything():
    return dataset("all", *(path.name for path in args.raw.iterdir()))


def damaged():
    model = args.out / "damaged"
    info = structdamage.train_classifier(
        dataset("metu", "metu"), out=model, target="damaged", epochs=1, **CLASSIFIER
    )
    show("METU", info.results)
    for source in ("sdnet2018", "brickwork-cracks"):
        show(source, structdamage.evaluate(model, everything(), sources=[source], split="all"))


def surface():
    grouped = everything()
    info = structdamage.train_classifier(
        grouped, out=args.out / "surface", max_steps=400, **CLASSIFIER
    )
    show("by group", info.results)
    leaky = split_at_random(Dataset(grouped))
    info = structdamage.train_classifier(
        leaky, out=args.out / "random", max_steps=400, **CLASSIFIER
    )
    show("at random", info.results)


def split_at_random(grouped):
    """The same pictures as users split them today: at random, with the copies left in."""
    labels = {}
    for row in grouped.rows(grouped.info.select(["surface"]), "id", "label", "duplicates"):
        for name in (row["id"], *row["duplicates"]):
            labels[name] = SURFACES[row["label"]]
    rng = random.Random(0)
    for number, (name, data) in enumerate(sorted(original_files(grouped.folder, set(labels)))):
        (split,) = rng.choices(["train", "val", "test"], weights=[8, 1, 1])
        source = name.split("/")[0]
        folder = args.out / "raw-random" / f"all-{source}" / split / labels[name]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.jpg").write_bytes(data)
    return dataset("random", splits="official")


def crackforest():
    """Images 073-118 become a source of their own, so that they can be held out."""
    for path in (args.raw / "crackforest").glob("*/*"):
        if path.stem.isdigit() and int(path.stem) <= 118:
            source = "crackforest" if int(path.stem) <= 72 else "held-out"
            link(path, args.out / "raw-crackforest" / source / path.parent.name / path.name)
    (args.out / "raw-crackforest/held-out/source.toml").write_text(
        '[labels]\n1 = "background"\n2 = "crack"\n3 = "background"\n4 = "crack"'
    )
    data = dataset("crackforest", "cracksc")
    model = args.out / "crackforest"
    info = structdamage.train_segmenter(
        data, out=model, hold_out=["held-out"], max_steps=1500, **SEGMENTER
    )
    show("CrackForest 073-118", info.results)
    show("CrackSC", structdamage.evaluate(model, data, sources=["cracksc"]))


def unseen():
    data = dataset("masks", "crackforest", "cracksc", "crack500", "deepcrack")
    info = structdamage.train_segmenter(
        data, out=args.out / "unseen", hold_out=["deepcrack"], max_steps=600, **SEGMENTER
    )
    show("DeepCrack", info.results)


RUNS = {"damaged": damaged, "surface": surface, "crackforest": crackforest, "unseen": unseen}
for run in args.runs:
    RUNS[run]()
