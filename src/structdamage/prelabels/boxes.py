"""A detector's boxes as a pre-label, and how far to doubt them."""

from collections.abc import Sequence

from structdamage.imaging.turns import Size
from structdamage.prelabels.record import Prelabel, Region


def box_prelabel(
    name: str,
    *,
    size_wh: Size,
    found: Sequence[tuple[str, float, Sequence[float]]],
    least_confidence: float,
) -> Prelabel:
    """`found` has the class, confidence and place of every box, the faint ones too."""
    regions = [
        Region(label=label, confidence=confidence, bbox_xywh=xywh_px)
        for label, confidence, xywh_px in found
        if confidence >= least_confidence
    ]
    doubts = [_doubt(confidence, least_confidence) for _, confidence, _ in found]
    return Prelabel(name=name, size_wh=size_wh, regions=regions, uncertainty=max(doubts, default=0))


def _doubt(confidence: float, least: float) -> float:
    """1 for a box that was only just kept or dropped, and 0 for a certain one."""
    if confidence < least:
        return confidence / least
    return (1 - confidence) / (1 - least) if least < 1 else 0
