"""Boxes and an overlay for each photo."""

from collections import Counter
from collections.abc import Iterable
from itertools import tee
from pathlib import PurePosixPath

from structdamage.imaging.overlay import Boxes, fit_square
from structdamage.inference.answers import NamedPicture, detected
from structdamage.inference.boxes import Detection, reported
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.inference.tables import write_table
from structdamage.models.network import Predictor
from structdamage.taxonomy import IDS

_COLUMNS = ("file", "label", "confidence", "x", "y", "width", "height")
_OVERLAY_PX = 1280  # at most; on a larger one, lines and captions would be too thin to see


def box_photos(predictor: Predictor, request: PredictionRequest) -> Findings:
    request.refuse_namesakes(would_give="the overlay {}.jpg")
    info = predictor.info
    findings = Findings()
    photos, again = tee(request.decoded())
    pictures = (NamedPicture(photo.path, pixels) for photo, pixels in again)
    for (photo, pixels), answer in zip(photos, detected(predictor, pictures)):
        boxes = reported(answer.boxes, info)
        path = request.folder / "overlays" / PurePosixPath(photo.relative).with_suffix(".jpg")
        path.parent.mkdir(parents=True, exist_ok=True)
        side_px = min(_OVERLAY_PX, max(answer.size_wh))
        fit_square(pixels, side_px, boxes=captioned(boxes)).save(path, quality=90)

        for box in boxes:
            place = [round(value, 1) for value in box.xywh_px]
            findings.boxes.append(
                dict(zip(_COLUMNS, [photo.path, box.label, box.confidence, *place]))
            )
        counts = Counter(box.label for box in boxes)
        by_class = {name: counts[name] for name in info.classes}
        findings.photos.append({"file": photo.path, "boxes": len(boxes), **by_class})
    write_table(request.folder / "boxes.csv", findings.boxes, header_if_empty=_COLUMNS)
    return findings


def captioned(boxes: Iterable[Detection]) -> Boxes:
    return [(box.xywh_px, IDS[box.label], f"{box.label} {box.confidence:.2f}") for box in boxes]
