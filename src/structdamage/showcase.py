"""A small synthetic raw folder in real layouts, with planted copies, built offline."""

import json
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from structdamage.builders.synthetic import cracked, surface
from structdamage.errors import UserError
from structdamage.pipeline import BuildResult, build
from structdamage.storage import Location

_MARKER = "SYNTHETIC.txt"
_SIZE, _COUNT = (256, 192), 20


def demo(folder: Location = "demo") -> BuildResult:
    """Draw `folder/raw`, and build it into `folder/structdamage`."""
    raw = Path(folder) / "raw"
    if raw.exists() and not (raw / _MARKER).exists():
        raise UserError(f"{raw} exists and is not the demo's. Name another folder.")
    _write(raw / _MARKER, "`structdamage demo` drew these pictures. They show nothing real.\n")
    _class_folders(_source(raw, "tiles", "CC-BY-4.0", "concrete"))
    _mask_pairs(_source(raw, "masks", "MIT", "pavements"))
    _voc(_source(raw, "voc", "CC-BY-SA-4.0", "road"))
    _yolo(_source(raw, "yolo", "CC-BY-NC-4.0", "brick"))
    _coco(_source(raw, "coco", "proprietary", "walls"))
    return build(raw=raw, out=Path(folder) / "structdamage")


def _source(raw: Path, name: str, license: str, surface: str) -> Path:
    _write(
        raw / f"synthetic-{name}" / "source.toml",
        f'synthetic = true\nlicense = "{license}"\nsurface = "{surface}"\n'
        'attribution = "Synthetic pictures drawn by structdamage demo"\n'
        + 'mask_type = "binary"\n'
        * (name == "masks"),
    )
    return raw / f"synthetic-{name}"


def _write(path: Path, content: str | bytes | np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path, quality=90)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)


def _class_folders(folder: Path) -> None:
    for index in range(_COUNT):
        _write(folder / f"Cracked/{index}.jpg", cracked(index, _SIZE)[0])
        _write(folder / f"Uncracked/{index}.jpg", surface(100 + index, _SIZE))
    _write(folder / "Cracked/0 - Copy.jpg", (folder / "Cracked/0.jpg").read_bytes())
    _write(folder / "Cracked/1-mirrored.jpg", cracked(1, _SIZE)[0][:, ::-1])
    _write(folder / "Cracked/2-turned.jpg", np.rot90(cracked(2, _SIZE)[0]))
    _write(
        folder / "Cracked/3-half.jpg", np.asarray(Image.fromarray(cracked(3, _SIZE)[0]).reduce(2))
    )
    _write(folder / "Cracked/cut-short.jpg", (folder / "Cracked/4.jpg").read_bytes()[:2000])


def _mask_pairs(folder: Path) -> None:
    for index in range(_COUNT):
        pixels, mask = cracked(200 + index, _SIZE)
        _write(folder / f"images/{index}.jpg", pixels)
        _write(folder / f"masks/{index}.png", mask * 255)


def _boxed(path: Path, seed: int) -> tuple[int, int, int, int]:
    pixels, mask = cracked(seed, _SIZE)
    _write(path, pixels)
    x, y, width, height = cv2.boundingRect(mask)
    return x, y, width, height


def _voc(folder: Path) -> None:
    for index in range(_COUNT):
        # The last official test picture is a copy of a training picture.
        part = folder / ("train" if index < _COUNT - 4 else "test")
        x, y, width, height = _boxed(part / f"images/{index}.jpg", 300 + index % (_COUNT - 1))
        _write(
            part / f"annotations/{index}.xml",
            f"<annotation><object><name>{'D00' if height > width else 'D10'}</name><bndbox>"
            f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + width}</xmax>"
            f"<ymax>{y + height}</ymax></bndbox></object></annotation>",
        )


def _yolo(folder: Path) -> None:
    _write(folder / "data.yaml", "names: [crack]\n")
    for index in range(_COUNT):
        x, y, width, height = _boxed(folder / f"images/{index}.jpg", 400 + index)
        box = np.array([x + width / 2, y + height / 2, width, height]) / (_SIZE * 2)
        _write(folder / f"labels/{index}.txt", f"0 {' '.join(f'{value:.6f}' for value in box)}\n")


def _coco(folder: Path) -> None:
    boxes = [_boxed(folder / f"images/{index}.jpg", 500 + index) for index in range(_COUNT)]
    _write(folder / "images/unlisted.jpg", surface(600, _SIZE))
    document = {
        "images": [{"id": index, "file_name": f"{index}.jpg"} for index in range(_COUNT)],
        "categories": [{"id": 1, "name": "crack"}],
        "annotations": [
            {"image_id": i, "category_id": 1, "bbox": box} for i, box in enumerate(boxes)
        ],
    }
    _write(folder / "annotations.json", json.dumps(document))
