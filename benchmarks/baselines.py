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
parser.add_argument("runs", nargs="*", help="by default all")
parser.add_argument("--samples", type=lambda path: Path(path).absolute(), help="a raw folder")
parser.add_argument("--crack-steps", type=int, nargs="+", default=[400, 0], help="0 for all")
args = parser.parse_args()
# Small enough for two cores.
CLASSIFIER = {"model": "MobileNetV2", "image_size": 128}
UNSEEN_TILES = ("brickwork-cracks", "sdnet2018")
SHOWN_RESULTS = (
    "images",
    "groups",
    "left_out",
    "kept_although",
    "metrics",
    "source_only",
    "per_class",
    "per_source",
    "alarms_per_source",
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


def tiles():
    """1,500 tiles each of the two large sources, and the small ones whole."""
    for source in ("metu", "concrete-and-pavement-crack"):
        for label in ("Negative", "Positive"):
            paths = sorted((args.raw / source / label).iterdir())
            random.Random(1).shuffle(paths)
            for path in paths[:750]:
                link(path, args.out / "raw-tiles" / source / label / path.name)
    return dataset("tiles", *UNSEEN_TILES, "deepcrack", "crackforest", "cracksc")


def damaged():
    model = args.out / "damaged"
    structdamage.train_classifier(
        tiles(), out=model, target="damaged", hold_out=UNSEEN_TILES, max_steps=300
    )
    for source in UNSEEN_TILES:
        show(source, structdamage.evaluate(model, tiles(), sources=[source], split="all"))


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


def cracks():
    """CrackForest's 073-118 become a source of their own, so that they can be held out."""
    raw = args.out / "raw-cracks"
    for path in (args.samples / "crackforest").glob("*/*"):
        if path.stem.isdigit() and int(path.stem) <= 118:
            source = "crackforest" if int(path.stem) <= 72 else "held-out"
            link(path, raw / source / path.parent.name / path.name)
    (raw / "held-out/source.toml").write_text(
        '[labels]\n1 = "background"\n2 = "crack"\n3 = "background"\n4 = "crack"'
    )
    for path in args.samples.iterdir():
        if path.name != "crackforest":
            link(path, raw / path.name)
    held_out = ["held-out", "sdnet2018", "concrete-and-pavement-crack"]
    for steps in args.crack_steps:
        model = args.out / f"cracks-{steps or 'full'}"
        info = structdamage.train_segmenter(
            dataset("cracks"), out=model, hold_out=held_out, max_steps=steps or None
        )
        show(f"{model.name}: CrackForest 073-118", info.results)
        sources = ["metu", "concrete-and-pavement-crack", *UNSEEN_TILES]
        show(model.name, structdamage.evaluate(model, tiles(), sources=sources, split="all"))


def deepcrack(name="deepcrack", others=(), steps=500):
    """Only DeepCrack has official test rows."""
    data = dataset(name, "deepcrack", *others, splits="official")
    info = structdamage.train_segmenter(data, out=args.out / name, max_steps=steps)
    show(name, info.results)
    show("without overlaps", structdamage.evaluate(args.out / name, data))


def merged():
    deepcrack("merged", others=["crack500"], steps=1500)


def boxes():
    info = structdamage.train_detector(
        dataset("rdd4d", "rdd4d"), out=args.out / "boxes", image_size=384, max_steps=600
    )
    show("RDD4D", info.results)


def study(task, data, *, hold_out, steps):
    tables = structdamage.study(
        "generalisation",
        data,
        out=args.out / f"study-{task}",
        tasks=[task],
        hold_out=hold_out,
        max_steps=steps,
    )
    print(json.dumps(rounded(tables)), flush=True)


def unseen_tiles():
    sources = ["metu", "concrete-and-pavement-crack", *UNSEEN_TILES]
    study("classify", tiles(), hold_out=sources, steps=100)


def unseen_masks():
    data = structdamage.build(raw=args.samples, out=args.out / "data-samples").out
    study("segment", data, hold_out=["crack500", "crackforest", "cracksc", "deepcrack"], steps=150)


RUNS = (damaged, surface, cracks, deepcrack, merged, boxes, unseen_tiles, unseen_masks)
BY_NAME = {run.__name__: run for run in RUNS}
for name in args.runs or BY_NAME:
    BY_NAME[name]()
