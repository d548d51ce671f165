"""YOLO11n for a fixed time: train_yolo.py EXPORT MINUTES SIDE [WEIGHTS].

Without weights it starts from random ones.
"""

import json
import os
import sys
import time
from pathlib import Path

# Offline, and with a font in place, which it would otherwise download.
os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=os.getcwd())
from ultralytics import YOLO
from ultralytics.utils import USER_CONFIG_DIR

(USER_CONFIG_DIR / "Arial.ttf").touch()
export, minutes, side, *weights = sys.argv[1:]
(data,) = Path(export).absolute().glob("*.yaml")
model = YOLO(weights[0] if weights else "yolo11n.yaml")
start = time.perf_counter()
model.train(
    data=str(data),
    time=float(minutes) / 60,
    imgsz=int(side),
    cache="ram",
    plots=False,
    project=os.getcwd(),
    exist_ok=True,
)
seconds = time.perf_counter() - start
scores = model.val(split="test", plots=False, project=os.getcwd(), exist_ok=True).box
print(json.dumps({"seconds": seconds, "ap": scores.map, "ap50": scores.map50}))
