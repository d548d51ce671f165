"""Draw input files, build them, and read the result back with pyarrow and Pillow alone."""

import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
from PIL import Image

import structdamage
from structdamage.builders.synthetic import surface
from structdamage.taxonomy import IDS, NAMES, SURFACES

TINY_CLASSIFIER = {
    "model": "test_resnet",
    "pretrained": False,
    "image_size": 48,
    "batch_size": 8,
    "max_steps": 8,
}
TINY_SEGMENTER = TINY_CLASSIFIER | {"model": "Unet:test_resnet", "image_size": 64}
TINY_DETECTOR = TINY_CLASSIFIER | {"image_size": 96, "classes": ["crack"]}
SIZE = (96, 64)
BOX = [10, 20, 30, 15]  # x, y, width, height: off centre, so every turn moves it


def encode(pixels, kind="PNG", **options):
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def photo(seed, kind="JPEG", size=SIZE, **options):
    return encode(surface(seed, size), kind, **({"quality": 92} | options))


def textured(seed, size):
    """A surface with grain at every scale, as real ones have."""
    rng = np.random.default_rng([seed, 2])
    grain = np.zeros(size[::-1], np.float32)
    for sigma in (1, 2, 4):
        noise = rng.normal(0, 14 * sigma, grain.shape).astype(np.float32)
        grain += cv2.GaussianBlur(noise, (0, 0), sigma)
    return (surface(seed, size) + grain[..., None]).clip(0, 255).astype(np.uint8)


def drive():
    """Frames of one road, each of which overlaps the next three, by where they start."""
    road = np.hstack([textured(seed, (400, 160)) for seed in range(100, 112)])
    return {x: road[:, x : x + 160] for x in range(0, road.shape[1] - 160, 40)}


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags


def box_mask(value=255, background=0, size=SIZE):
    mask = np.full((size[1], size[0], *np.shape(value)), background, np.uint8)
    x, y, width, height = BOX
    mask[y : y + height, x : x + width] = value
    return mask


def voc(*labels, size=SIZE, corners=(11, 21, 40, 35), extra="", filename=""):
    sides = "".join(f"<{k}>{v}</{k}>" for k, v in zip(("xmin", "ymin", "xmax", "ymax"), corners))
    objects = "".join(
        f"<object><name>{n}</name><bndbox>{sides}</bndbox>{extra}</object>" for n in labels
    )
    return (
        f"<annotation><filename>{filename}</filename><size><width>{size[0]}</width>"
        f"<height>{size[1]}</height></size>{objects}</annotation>"
    )


def yolo(number=0):
    x, y, width, height = BOX
    return f"{number} {(x + width / 2) / 96} {(y + height / 2) / 64} {width / 96} {height / 64}\n"


def coco(names, label, **annotation):
    return json.dumps(
        {
            "images": [
                {"id": i, "file_name": n, "width": 96, "height": 64} for i, n in enumerate(names)
            ],
            "categories": [{"id": 0, "name": label}],
            "annotations": [
                {"id": i, "image_id": i, "category_id": 0, "bbox": BOX} | annotation
                for i in range(len(names))
            ],
        }
    )


def labelme(*shapes, **fields):
    shapes = [dict(zip(("label", "shape_type", "points", "mask"), shape)) for shape in shapes]
    return json.dumps(
        {"imageWidth": 96, "imageHeight": 64, "imageData": None, "shapes": shapes} | fields
    )


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def as_bytes(content):
    if isinstance(content, np.ndarray):
        return encode(content)
    return content.encode() if isinstance(content, str) else content


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, as_bytes(content))
    return buffer.getvalue()


def tarred(files, mode="w:gz"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(as_bytes(content))
            archive.addfile(entry, io.BytesIO(as_bytes(content)))
    return buffer.getvalue()


def write(folder, files):
    for name, content in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(as_bytes(content))
    return Path(folder)


def within(prefix, files):
    return {f"{prefix}/{name}": content for name, content in files.items()}


def tiles(seeds):
    return {f"{'Cracked' if seed % 2 else 'Uncracked'}/{seed}.jpg": photo(seed) for seed in seeds}


def example_of(kind, *, sought, shown=(), boxed=None, **fields):
    """A row of 100 by 100 pixels as training reads it, with `BOX` for each class that is `boxed`."""
    categories = [IDS[name] for name in boxed or ()]
    types = [*categories, *(IDS[name] for name in shown)]
    looked_for = [IDS[name] for name in sought]
    labels = {
        "width": 100,
        "height": 100,
        "damaged": bool(types),
        "damage_types": types,
        "annotated_for": looked_for,
        "has_boxes": boxed is not None,
        "box_classes": [] if boxed is None else looked_for,
        "objects": {
            "bbox": [BOX] * len(categories),
            "category": categories,
            "iscrowd": [False] * len(categories),
        },
    }
    return kind(**dict.fromkeys(kind.__struct_fields__) | labels | fields)


class Row(dict):
    """A stored row, with its pictures decoded and its class numbers named."""

    def __getattr__(self, name):
        return self[name]

    @property
    def pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.image["bytes"])))

    @property
    def mask_pixels(self):
        return np.asarray(Image.open(io.BytesIO(self.mask["bytes"])))

    @property
    def boxes(self):
        pairs = zip(self.objects["category"], self.objects["bbox"])
        return [(NAMES[category], [round(v, 2) for v in bbox]) for category, bbox in pairs]

    @property
    def types(self):
        return [NAMES[class_id] for class_id in self.damage_types]

    @property
    def surface(self):
        return None if self.label is None else SURFACES[self.label]


class Built:
    def __init__(self, out, result=None):
        self.out, self.result = Path(out), result
        self.info = json.loads((self.out / "structdamage.json").read_bytes())
        self.rows = {
            row["id"]: Row(row, split=shard["split"], config=shard["config"])
            for shard in self.info["shards"]
            for row in pq.read_table(self.out / shard["path"]).to_pylist()
        }
        self.manifest = {
            e["id"]: Row(e) for e in pq.read_table(self.out / "manifest.parquet").to_pylist()
        }
        self.advice = "\n".join(result.advice) if result else ""

    def __getitem__(self, path):
        return self.rows[f"mine/{path}"]

    def entry(self, path):
        return self.manifest[f"mine/{path}"]


def build(folder, files=None, names=(), **options):
    """Add `files` to folder/raw and build folder/structdamage."""
    raw, out = write(folder / "raw", files or {}), folder / "structdamage"
    return Built(out, structdamage.build(names, raw=raw, out=out, **options))


def build_own(folder, files, settings=None, **options):
    files = files | ({"source.toml": settings} if settings else {})
    return build(folder, within("mine", files), **options)


def contents(out):
    """Every file of a dataset but its cache."""
    files = (path for path in Path(out).rglob("*") if path.is_file() and ".cache" not in path.parts)
    return {path.relative_to(out).as_posix(): path.read_bytes() for path in files}


def cli(*arguments, cwd=None, env=None, **options):
    command = [sys.executable, "-m", "structdamage", *map(str, arguments)]
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, **options)


def outside(code, cwd, env=None):
    """Run code that must work without our package, and return the JSON that it prints last."""
    offline = {"HF_HOME": str(Path(cwd, "hf-home")), "HF_HUB_OFFLINE": "1"}
    prelude = "import json, sys; sys.modules['structdamage'] = None\n"
    done = subprocess.run(
        [sys.executable, "-c", prelude + code],
        cwd=cwd,
        env=env or os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout.splitlines()[-1])
