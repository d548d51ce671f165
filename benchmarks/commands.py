"""Every command that needs no model, and its API call, on raw folders of any size."""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import PEERS, STRUCTDAMAGE, compare

import structdamage
from structdamage.dataset.reader import Dataset

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("raw", nargs="+", type=lambda path: Path(path).absolute())
parser.add_argument("--runs", type=int, default=3)
parser.add_argument("--export-only", action="store_true", help="only export, beside supervision")
args = parser.parse_args()


def python(code):
    return [sys.executable, "-c", code]


for raw in args.raw:
    with tempfile.TemporaryDirectory() as scratch:
        data, photos = f"{scratch}/structdamage", Path(scratch, "photos")
        result = structdamage.build(raw=raw, out=data)
        if args.export_only:
            coco = structdamage.export(data, format="coco", out=f"{scratch}/coco").out
            for kind in ("coco", "yolo"):
                commands = {
                    "structdamage export": [
                        *STRUCTDAMAGE,
                        "export",
                        data,
                        "--format",
                        kind,
                        "--out",
                        "x",
                    ],
                    "supervision": [sys.executable, PEERS / "export_supervision.py", coco, kind],
                }
                compare(f"export {raw.name} to {kind}", commands, args.runs)
            continue
        opened = Dataset(data)
        row = next(opened.rows(opened.info.shards, "id", "image"))
        photos.mkdir()
        (photos / "a.jpg").write_bytes(
            row["image"]["bytes"] + b"\0"
        )  # so that no checksum finds it
        load = f"import datasets; d = datasets.load_dataset({data!r}, split='train', cache_dir='c'"
        lines = {
            "build": ["build", "--raw", raw],
            "build, unchanged": ["build", "--raw", raw, "--out", data],
            "--help": ["--help"],
            "sources": ["sources"],
            "dedup": ["dedup", raw],
            "dedup --against": ["dedup", photos, "--against", data],
            "audit": ["audit", data],
            "audit --id": ["audit", data, "--id", row["id"]],
            "audit --image": ["audit", data, "--image", photos / "a.jpg"],
            "report": ["report", data, "--out", "r.html"],
            "push --dry-run": ["push", data, "org/name", "--dry-run"],
        } | {
            f"export {kind}": ["export", data, "--format", kind, "--out", "x"]
            for kind in ("imagefolder", "coco", "yolo", "masks")
        }
        commands = {name: [*STRUCTDAMAGE, *line] for name, line in lines.items()} | {
            "Python: build": python(f"import structdamage; structdamage.build(raw={str(raw)!r})"),
            "Python: audit": python(f"import structdamage; structdamage.audit({data!r})"),
            "load_dataset": python(f"{load})"),
            "load_dataset, first streamed row": python(f"{load}, streaming=True); next(iter(d))"),
        }
        images = sum(tally.kept + tally.merged for tally in result.sources.values())
        compare(f"{raw.name}, {images:,} images", commands, args.runs)
