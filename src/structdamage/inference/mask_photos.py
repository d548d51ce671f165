"""A mask, an overlay and crack measurements for each photo."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import simplejpeg

from structdamage.ahead import ahead
from structdamage.imaging.encode import encode_png
from structdamage.imaging.overlay import tint, with_palette
from structdamage.inference.answers import Answer, segmented
from structdamage.inference.masks import is_crack
from structdamage.inference.measure import MIN_AREA_PX, Crack, measure_joined
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tables import write_table
from structdamage.models.hardware import helper_threads
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS


def mask_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    request.refuse_namesakes(would_give="the mask {}.png")
    classes = predictor.info.classes

    def write_and_measure(answer: Answer) -> Findings:
        picture, mask = answer.picture, answer.mask
        assert mask is not None
        request.file_for(picture, suffix=".png").write_bytes(with_palette(encode_png(mask)))
        overlay = simplejpeg.encode_jpeg(tint(picture.pixels, mask), 90, colorsubsampling="420")
        request.file_for(picture, within="overlays", suffix=".jpg").write_bytes(overlay)
        cracks = list(_crack_lines(answer, request))
        areas = {f"{name}_px": int(np.count_nonzero(mask == IDS[name])) for name in classes}
        # A model that does not look for cracks cannot say that there are none.
        count = len(cracks) if any(map(is_crack, classes)) else None
        return Findings(photos=[{"file": answer.name, "cracks": count, **areas}], cracks=cracks)

    findings = Findings()
    answers = segmented(predictor, request.pictures())
    for own in ahead(write_and_measure, answers, threads=helper_threads()):
        findings.photos += own.photos
        findings.cracks += own.cracks
    write_table(request.folder / "cracks.csv", findings.cracks, header_if_empty=["file", "crack"])
    return findings


def _crack_lines(answer: Answer, request: PredictionRequest) -> Iterator[dict[str, Any]]:
    cracks = [crack for crack in answer.cracks if len(crack.places) >= MIN_AREA_PX]
    for number, crack in enumerate(cracks, start=1):
        measured = measure_joined(crack.places, picture_width=answer.size_wh[0])
        yield {
            "file": answer.name,
            "crack": number,
            **_sizes(measured, request),
            "confidence": crack.confidence,
            "fragments": measured.fragments,
        }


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
