"""Labels, or masks, overlays and measurements, for any photos."""

import json
import math
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import numpy as np
import torch
from PIL import Image

from structdamage.builders.files.photos import Photo, find_photos
from structdamage.csvfile import as_csv
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.overlay import PALETTE, tint
from structdamage.inference.measure import measure
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.storage import Location, whole_folder
from structdamage.taxonomy import IDS, is_a
from structdamage.train.pixels import squashed

_BATCH = 16
Row = dict[str, Any]


class Predictions(msgspec.Struct):
    out: str
    photos: list[Row]
    cracks: list[Row]
    unreadable: dict[str, str]


def predict(
    model: Location,
    paths: Location | Iterable[Location],
    *,
    out: Location,
    mm_per_px: float | None = None,
    width_limit_mm: float = 0.3,
) -> Predictions:
    """Writes predictions.csv and .json and, for a segmenter, masks, overlays and cracks.csv."""
    require_positive(mm_per_px=mm_per_px, width_limit=width_limit_mm)
    photos, unreadable = find_photos(paths)
    checkpoint = Checkpoint(model)
    if checkpoint.info.task == "segment":
        _refuse_collisions(photos)
    result = Predictions(str(out), [], [], unreadable)
    with whole_folder(Path(out)) as folder:
        predictor, decoded = Predictor.of(checkpoint), _decoded(photos, unreadable)
        if checkpoint.info.task == "classify":
            result.photos = list(_classified(predictor, decoded))
        for photo, pixels in decoded:
            mask = taxonomy_ids(checkpoint.info.classes)[predictor.segment(pixels)]
            _write_pictures(folder, photo, pixels, mask)
            cracks = crack_rows(mask, mm_per_px, width_limit_mm)
            result.cracks += [
                {"file": photo.path, "crack": n, **row} for n, row in enumerate(cracks, 1)
            ]
            areas = {
                f"{name}_px": int((mask == IDS[name]).sum()) for name in checkpoint.info.classes
            }
            result.photos.append({"file": photo.path, "cracks": len(cracks), **areas})
        if not result.photos:
            raise UserError("\n".join(f"{path}: {reason}." for path, reason in unreadable.items()))
        write_table(folder / "predictions.csv", result.photos)
        (folder / "predictions.json").write_text(json.dumps(msgspec.to_builtins(result)))
        if checkpoint.info.task == "segment":
            write_table(folder / "cracks.csv", result.cracks, ["file", "crack"])
    return result


def require_positive(**values: float | None) -> None:
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise UserError(f"--{name.replace('_', '-')} must be above 0, not {value}.")


def write_table(path: Path, rows: list[Row], header_if_empty: Iterable[str] = ()) -> None:
    values = ([round(v, 6) if isinstance(v, float) else v for v in row.values()] for row in rows)
    text = as_csv(list(rows[0] if rows else header_if_empty), values)
    path.write_bytes(text.encode(errors="backslashreplace"))


def _decoded(photos: list[Photo], unreadable: dict[str, str]) -> Iterator[tuple[Photo, np.ndarray]]:
    for photo in track(photos, "Predicting", len(photos)):
        try:
            yield photo, decode_rgb(photo.file.read())
        except BadInput as problem:
            unreadable[photo.path] = str(problem)


def _classified(predictor: Predictor, decoded: Iterator[tuple[Photo, np.ndarray]]) -> Iterator[Row]:
    classes, side = predictor.info.classes, predictor.info.image_size
    squares = ((photo, squashed(Image.fromarray(pixels), side)) for photo, pixels in decoded)
    while batch := list(islice(squares, _BATCH)):
        logits = predictor.logits(torch.from_numpy(np.stack([square for _, square in batch])))
        for (photo, _), shares in zip(batch, logits.softmax(1).tolist()):
            best = {
                "file": photo.path,
                "label": classes[int(np.argmax(shares))],
                "probability": max(shares),
            }
            yield best | {f"p_{name}": share for name, share in zip(classes, shares)}


def taxonomy_ids(classes: list[str]) -> np.ndarray:
    """A table from a segmenter's outputs to the values that masks hold."""
    return np.array([0, *(IDS[name] for name in classes)], np.uint8)


def crack_pixels(mask: np.ndarray) -> np.ndarray:
    """Every kind of crack together, since one crack may change its kind along the way."""
    return np.array([is_a(class_id, IDS["crack"]) for class_id in IDS.values()], np.uint8)[mask]


def crack_rows(mask: np.ndarray, mm_per_px: float | None, width_limit_mm: float) -> list[Row]:
    rows = []
    for crack in measure(crack_pixels(mask)):
        sizes = {
            "length": crack.length,
            "mean_width": crack.mean_width,
            "max_width": crack.max_width,
        }
        row: Row = {"x": crack.x, "y": crack.y, "area_px": crack.area}
        row |= {f"{name}_px": size for name, size in sizes.items()}
        if mm_per_px:
            row |= {"area_mm2": crack.area * mm_per_px**2}
            row |= {f"{name}_mm": size * mm_per_px for name, size in sizes.items()}
            row["over_limit"] = round(crack.max_width * mm_per_px, 9) > width_limit_mm
        rows.append(row)
    return rows


def _mask_name(photo: Photo) -> PurePosixPath:
    return PurePosixPath(photo.relative).with_suffix(".png")


def _refuse_collisions(photos: list[Photo]) -> None:
    taken: dict[str, Photo] = {}
    for photo in photos:
        if (other := taken.setdefault(str(_mask_name(photo)).casefold(), photo)) is not photo:
            raise UserError(
                f"{other.path} and {photo.path} would both give the mask {_mask_name(photo)}."
                " Rename one, or name the folder that holds both of their folders."
            )


def _write_pictures(folder: Path, photo: Photo, pixels: np.ndarray, mask: np.ndarray) -> None:
    """The mask holds taxonomy ids; its palette only makes them visible."""
    indexed = Image.fromarray(mask)
    indexed.putpalette(bytes(3) + PALETTE[1:].tobytes())
    overlay = folder / "overlays" / _mask_name(photo).with_suffix(".jpg")
    for path, picture in (
        (folder / _mask_name(photo), indexed),
        (overlay, Image.fromarray(tint(pixels, mask))),
    ):
        path.parent.mkdir(parents=True, exist_ok=True)
        picture.save(path, quality=90, compress_level=1)
