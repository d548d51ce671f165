"""A segmenter's temperature."""

import numpy as np
import pytest

from structdamage.train.masks.calibration import fit_temperature


def test_temperature_undoes_over_confidence():
    rng = np.random.default_rng(0)
    margin = rng.normal(0, 2, 50_000)
    truth = (rng.random(len(margin)) < 1 / (1 + np.exp(-margin))).astype(int)
    assert fit_temperature(np.stack([0 * margin, 3 * margin]), truth) == pytest.approx(3, rel=0.05)
