"""How sure a classifier must be of damage."""

import numpy as np
import pytest

from structdamage.train.labels.caution import least_probability


@pytest.mark.parametrize(
    ("probabilities", "least"),
    [
        ([0.97] * 50, 0.85),
        ([0.97] * 50 + [0.62], 0.6),  # a faint one that would be lost
        ([0.97] * 200 + [0.62], 0.85),  # among so many, one may be
        ([0.97, 0.2], 0.85),  # that one is lost anyway
        ([0.3, 0.4], 0.5),
    ],
)
def test_it_is_as_strict_as_validation_allows(probabilities, least):
    assert least_probability(np.array(probabilities)) == least
