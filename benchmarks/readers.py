"""Cold builds of the same real pictures under each kind of annotation, and from archives."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

import cv2
from timing import STRUCTDAMAGE, compare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("pairs", type=Path, help="a folder of NAME.jpg with its mask NAME.png")
parser.add_argument("--archive", type=Path, help="a source folder to time against its archives")
parser.add_argument("--runs", type=int, default=3)
args = parser.parse_args()


def annotations(photo):
    """One picture's mask, in every format."""
    mask = cv2.imread(str(photo.with_suffix(".png")), cv2.IMREAD_GRAYSCALE)
    height, width = mask.shape
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    rings = [contour[:, 0] for contour in contours if len(contour) > 2]
    boxes = "".join(
        f"<object><name>crack</name><bndbox><xmin>{x + 1}</xmin><ymin>{y + 1}</ymin>"
        f"<xmax>{x + w}</xmax><ymax>{y + h}</ymax></bndbox></object>"
        for x, y, w, h in map(cv2.boundingRect, rings)
    )
    shapes = [{"label": "crack", "points": ring.tolist()} for ring in rings]
    lines = (" ".join(f"{v:.6f}" for v in (ring / (width, height)).ravel()) for ring in rings)
    files = {
        "masks": (".png", photo.with_suffix(".png").read_bytes()),
        "colour masks": (
            "_mask.png",
            cv2.imencode(".png", cv2.merge([mask * 0, mask * 0, mask]))[1].tobytes(),
        ),
        "voc": (".xml", f"<annotation>{boxes}</annotation>".encode()),
        "labelme": (".json", json.dumps({"shapes": shapes}).encode()),
        "yolo polygons": (".txt", "\n".join(f"0 {line}" for line in lines).encode()),
    }
    return files, [ring.ravel().tolist() for ring in rings]


def commands(folders):
    return {folder.name: [*STRUCTDAMAGE, "build", "--raw", folder] for folder in folders}


with tempfile.TemporaryDirectory() as scratch:
    photos = sorted(args.pairs.glob("*.jpg"))
    kinds = ["images", "voc", "masks", "colour masks", "labelme", "yolo polygons", "coco polygons"]
    for kind in kinds:
        (folder := Path(scratch, kind, "mine")).mkdir(parents=True)
        for photo in photos:
            (folder / photo.name).symlink_to(photo.absolute())
    coco = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "crack"}]}
    for number, photo in enumerate(photos):
        files, rings = annotations(photo)
        for kind, (suffix, data) in files.items():
            Path(scratch, kind, "mine", photo.stem + suffix).write_bytes(data)
        coco["images"].append({"id": number, "file_name": photo.name})
        coco["annotations"] += [
            {"image_id": number, "category_id": 1, "segmentation": [r]} for r in rings
        ]
    Path(scratch, "coco polygons/mine/all.json").write_text(json.dumps(coco))
    Path(scratch, "colour masks/mine/source.toml").write_text('[labels]\n"#ff0000" = "crack"')
    compare(f"{len(photos)} pictures", commands(Path(scratch, kind) for kind in kinds), args.runs)

    if args.archive:
        (folder := Path(scratch, "folder")).mkdir()
        (folder / args.archive.name).symlink_to(args.archive.absolute())
        for kind in ("zip", "gztar"):
            shutil.make_archive(f"{scratch}/{kind}/{args.archive.name}/all", kind, args.archive)
        compare(
            args.archive.name,
            commands([folder, Path(scratch, "zip"), Path(scratch, "gztar")]),
            args.runs,
        )
