"""How sure a classifier must be to call a picture damaged, from validation pictures alone."""

import numpy as np

_CANDIDATES = [step / 20 for step in range(10, 18)]  # from 0.5 to 0.85
_KEPT_SHARE = 0.99  # of the damaged pictures that are found at 0.5


def least_probability(of_damaged_pictures: np.ndarray) -> float:
    """The strictest that costs next to nothing, since new surfaces hold more that looks like damage."""
    found = [np.count_nonzero(of_damaged_pictures > least) for least in _CANDIDATES]
    if not found[0]:  # there is nothing to go by
        return _CANDIDATES[0]
    return max(least for least, count in zip(_CANDIDATES, found) if count >= _KEPT_SHARE * found[0])
