"""supervision, from a COCO file to another format: export_supervision.py COCO_FOLDER FORMAT."""

import sys

import supervision as sv

folder, kind = sys.argv[1:]
for split in ("train", "validation", "test"):
    dataset = sv.DetectionDataset.from_coco(
        f"{folder}/images/{split}", f"{folder}/annotations/{split}.json"
    )
    if kind == "coco":
        dataset.as_coco(f"images/{split}", f"annotations/{split}.json")
    else:
        dataset.as_yolo(f"images/{split}", f"labels/{split}", "data.yaml")
