"""CrackEvo's scores, against values worked out from their definitions."""

from types import SimpleNamespace

import numpy as np
import pytest

from structdamage.metrics.mask_scores import Hits
from structdamage.train.studies.sequence_scores import ScoredFrame, curve_agreement, early_and_late


def test_growth_curve_scores():
    areas = [(20, 10), (30, 20), (60, 30), (50, 50)]  # predicted, labelled
    scored = []
    for frame, (predicted, true) in enumerate(areas):
        hits = Hits(right_px=predicted, predicted_px=predicted, found_px=true // 2, true_px=true)
        example = SimpleNamespace(sequence="s", frame=frame)
        scored.append(ScoredFrame(example, SimpleNamespace(tolerant=hits)))
    difference = np.abs(np.array([0, 1 / 3, 4 / 3, 1]) - [0, 0.25, 0.5, 1]).mean()
    assert list(curve_agreement(scored[::-1]).values()) == pytest.approx([1, 0.8, difference])
    assert [
        (row["stage"], row["frames"], row["tolerant_recall"]) for row in early_and_late(scored)
    ] == [("early", 2, 0.5), ("late", 2, 0.5)]
