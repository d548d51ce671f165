"""A mask, an overlay and crack measurements for each photo."""

from pathlib import Path, PurePosixPath
from typing import Any

import cv2
import numpy as np
from PIL import Image

from structdamage.builders.files.photos import Photo
from structdamage.imaging.overlay import PALETTE, tint
from structdamage.inference.masks import cracks_in, decide_picture, taxonomy_ids
from structdamage.inference.measure import MIN_AREA_PX, Crack, measure_joined
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tables import write_table
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS


def mask_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    request.refuse_namesakes(would_give="the mask {}.png")
    findings = Findings()
    for photo, pixels in request.decoded():
        decision = decide_picture(predictor, pixels)
        mask = cv2.LUT(decision.class_numbers, taxonomy_ids(predictor.info.classes))
        name = _mask_name(photo)
        _write_mask(mask, request.folder / name)
        _write_overlay(pixels, mask, request.folder / "overlays" / name.with_suffix(".jpg"))

        cracks = cracks_in(decision, predictor.info)
        cracks = [crack for crack in cracks if len(crack.places) >= MIN_AREA_PX]
        for number, crack in enumerate(cracks, start=1):
            measured = measure_joined(crack.places, picture_width=mask.shape[1])
            line = {"file": photo.path, "crack": number, **_sizes(measured, request)}
            line |= {"confidence": crack.confidence, "fragments": measured.fragments}
            findings.cracks.append(line)
        areas = {f"{kind}_px": int((mask == IDS[kind]).sum()) for kind in predictor.info.classes}
        findings.photos.append({"file": photo.path, "cracks": len(cracks), **areas})
    write_table(request.folder / "cracks.csv", findings.cracks, header_if_empty=["file", "crack"])
    return findings


def _sizes(crack: Crack, request: PredictionRequest) -> dict[str, Any]:
    in_pixels = {
        "x": crack.x,
        "y": crack.y,
        "area_px": crack.area_px,
        "length_px": crack.length_px,
        "mean_width_px": crack.mean_width_px,
        "max_width_px": crack.max_width_px,
    }
    mm_per_px = request.mm_per_px
    if not mm_per_px:
        return in_pixels
    max_width_mm = crack.max_width_px * mm_per_px
    return {
        **in_pixels,
        "area_mm2": crack.area_px * mm_per_px**2,
        "length_mm": crack.length_px * mm_per_px,
        "mean_width_mm": crack.mean_width_px * mm_per_px,
        "max_width_mm": max_width_mm,
        # Rounded, or 3 px of 0.1 mm would be over a limit of 0.3 mm.
        "over_limit": round(max_width_mm, 9) > request.width_limit_mm,
    }


def _mask_name(photo: Photo) -> PurePosixPath:
    return PurePosixPath(photo.relative).with_suffix(".png")


def _write_mask(mask: np.ndarray, path: Path) -> None:
    """The mask holds taxonomy ids; its palette only makes them visible."""
    image = Image.fromarray(mask)
    black = bytes(3)
    image.putpalette(black + PALETTE[1:].tobytes())
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, compress_level=1)


def _write_overlay(pixels: np.ndarray, mask: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(tint(pixels, mask)).save(path, quality=90)
