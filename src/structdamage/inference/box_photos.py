"""Boxes and an overlay for each photo."""

from collections import Counter
from collections.abc import Iterable

from structdamage.ahead import ahead
from structdamage.imaging.overlay import Boxes, fit_square
from structdamage.inference.answers import Answer, detected
from structdamage.inference.boxes import Detection, reported
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tables import write_table
from structdamage.models.hardware import helper_threads
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS

_COLUMNS = ("file", "label", "confidence", "x", "y", "width", "height")
_OVERLAY_PX = 1280  # at most; on a larger one, lines and captions would be too thin to see


def box_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    request.refuse_namesakes(would_give="the overlay {}.jpg")
    info = predictor.info

    def with_overlay(answer: Answer) -> tuple[str, list[Detection]]:
        boxes = reported(answer.boxes, info)
        pixels = answer.picture.pixels
        scale = pixels.shape[1] / answer.size_wh[0]  # they may be reduced
        side_px = min(_OVERLAY_PX, max(pixels.shape))
        overlay = fit_square(pixels, side_px, boxes=captioned(boxes, scale=scale))
        overlay.save(request.file_for(answer.picture, within="overlays", suffix=".jpg"), quality=90)
        return answer.name, boxes

    findings = Findings()
    answers = detected(predictor, request.pictures(squashed_to_px=info.image_size))
    for name, boxes in ahead(with_overlay, answers, threads=helper_threads()):
        for box in boxes:
            place = [round(value, 1) for value in box.xywh_px]
            findings.boxes.append(dict(zip(_COLUMNS, [name, box.label, box.confidence, *place])))
        counts = Counter(box.label for box in boxes)
        by_class = {label: counts[label] for label in info.classes}
        findings.photos.append({"file": name, "boxes": len(boxes), **by_class})
    write_table(request.folder / "boxes.csv", findings.boxes, header_if_empty=_COLUMNS)
    return findings


def captioned(boxes: Iterable[Detection], scale: float = 1) -> Boxes:
    return [
        ([value * scale for value in xywh_px], IDS[label], f"{label} {confidence:.2f}")
        for label, confidence, xywh_px in boxes
    ]
