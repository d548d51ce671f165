"""A small synthetic raw folder in real layouts, with planted copies, built offline."""

import json
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from structdamage.builders.synthetic import cracked, surface
from structdamage.errors import UserError
from structdamage.pipeline import BuildResult, build
from structdamage.storage import Location

_MARKER = "SYNTHETIC.txt"
_SIZE_WH = (256, 192)
_PICTURES_PER_FOLDER = 20
_OFFICIAL_TEST_PICTURES = 4


class _Box(NamedTuple):
    """In pixels, from 0."""

    x: int
    y: int
    width: int
    height: int


def demo(folder: Location = "demo") -> BuildResult:
    """Draw a small synthetic dataset with planted copies, and build it. Needs no network.

    Args:
        folder: Where to work. The pictures are drawn in `folder/raw` and built into
            `folder/structdamage`.

    Returns:
        The result of the build, as from `build`.

    Raises:
        UserError: `folder/raw` exists and is not the demo's, or `folder/structdamage` holds
            files that are no dataset of ours.
    """
    raw = Path(folder) / "raw"
    if raw.exists() and not (raw / _MARKER).exists():
        raise UserError(f"{raw} exists and is not the demo's. Name another folder.")
    _write(raw / _MARKER, "`structdamage demo` drew these pictures. They show nothing real.\n")
    # Each source takes its seeds from another hundred, so that only the planted copies match.
    _draw_class_folders(_declare(raw / "synthetic-tiles", license="CC-BY-4.0", surface="concrete"))
    _draw_mask_pairs(
        _declare(raw / "synthetic-masks", license="MIT", surface="pavements", mask_type="binary")
    )
    _draw_voc(_declare(raw / "synthetic-voc", license="CC-BY-SA-4.0", surface="road"))
    _draw_yolo(_declare(raw / "synthetic-yolo", license="CC-BY-NC-4.0", surface="brick"))
    _draw_coco(_declare(raw / "synthetic-coco", license="proprietary", surface="walls"))
    return build(raw=raw, out=Path(folder) / "structdamage")


def _declare(folder: Path, *, license: str, surface: str, mask_type: str | None = None) -> Path:
    """Write the folder's source.toml, and return the folder."""
    lines = [
        "synthetic = true",
        f'license = "{license}"',
        f'surface = "{surface}"',
        'attribution = "Synthetic pictures drawn by structdamage demo"',
    ]
    if mask_type:
        lines.append(f'mask_type = "{mask_type}"')
    _write(folder / "source.toml", "\n".join(lines) + "\n")
    return folder


def _write(path: Path, content: str | bytes | np.ndarray) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path, quality=90)
    elif isinstance(content, str):
        path.write_bytes(content.encode())
    else:
        path.write_bytes(content)


def _cracked_picture(seed: int) -> np.ndarray:
    pixels, _ = cracked(seed, _SIZE_WH)
    return pixels


def _draw_class_folders(folder: Path) -> None:
    for index in range(_PICTURES_PER_FOLDER):
        _write(folder / f"Cracked/{index}.jpg", _cracked_picture(index))
        _write(folder / f"Uncracked/{index}.jpg", surface(100 + index, _SIZE_WH))
    # Four kinds of copy, and a broken file
    halved = Image.fromarray(_cracked_picture(3)).reduce(2)
    _write(folder / "Cracked/0 - Copy.jpg", (folder / "Cracked/0.jpg").read_bytes())
    _write(folder / "Cracked/1-mirrored.jpg", np.fliplr(_cracked_picture(1)))
    _write(folder / "Cracked/2-turned.jpg", np.rot90(_cracked_picture(2)))
    _write(folder / "Cracked/3-half.jpg", np.asarray(halved))
    _write(folder / "Cracked/cut-short.jpg", (folder / "Cracked/4.jpg").read_bytes()[:2000])


def _draw_mask_pairs(folder: Path) -> None:
    for index in range(_PICTURES_PER_FOLDER):
        pixels, mask = cracked(200 + index, _SIZE_WH)
        _write(folder / f"images/{index}.jpg", pixels)
        _write(folder / f"masks/{index}.png", mask * 255)


def _draw_crack(path: Path, seed: int) -> _Box:
    """Write a picture of a crack, and return the box around the crack."""
    pixels, mask = cracked(seed, _SIZE_WH)
    _write(path, pixels)
    return _Box(*cv2.boundingRect(mask))


def _draw_voc(folder: Path) -> None:
    for index in range(_PICTURES_PER_FOLDER):
        split = "train" if index < _PICTURES_PER_FOLDER - _OFFICIAL_TEST_PICTURES else "test"
        # The last official test picture is a copy of the first training picture.
        is_last = index == _PICTURES_PER_FOLDER - 1
        seed = 300 if is_last else 300 + index
        box = _draw_crack(folder / split / f"images/{index}.jpg", seed)
        label = "D00" if box.height > box.width else "D10"  # longitudinal or transverse
        _write(
            folder / split / f"annotations/{index}.xml",
            f"<annotation><object><name>{label}</name><bndbox>"
            f"<xmin>{box.x + 1}</xmin><ymin>{box.y + 1}</ymin>"
            f"<xmax>{box.x + box.width}</xmax><ymax>{box.y + box.height}</ymax>"
            "</bndbox></object></annotation>",
        )


def _draw_yolo(folder: Path) -> None:
    _write(folder / "data.yaml", "names: [crack]\n")
    for index in range(_PICTURES_PER_FOLDER):
        box = _draw_crack(folder / f"images/{index}.jpg", seed=400 + index)
        centre_xy = (box.x + box.width / 2, box.y + box.height / 2)
        fractions = np.array([centre_xy, (box.width, box.height)]) / _SIZE_WH
        numbers = " ".join(f"{value:.6f}" for value in fractions.ravel())
        _write(folder / f"labels/{index}.txt", f"0 {numbers}\n")


def _draw_coco(folder: Path) -> None:
    images = []
    annotations = []
    for index in range(_PICTURES_PER_FOLDER):
        box = _draw_crack(folder / f"images/{index}.jpg", seed=500 + index)
        images.append({"id": index, "file_name": f"{index}.jpg"})
        annotations.append({"image_id": index, "category_id": 1, "bbox": box})
    _write(folder / "images/unlisted.jpg", surface(600, _SIZE_WH))
    document = {
        "images": images,
        "categories": [{"id": 1, "name": "crack"}],
        "annotations": annotations,
    }
    _write(folder / "annotations.json", json.dumps(document))
