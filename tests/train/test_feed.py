"""The order in which training examples are drawn."""

from collections import Counter

from structdamage.train.feed import Sampler


def test_the_sampler_balances_classes_and_goes_through_every_row():
    strata = [0] * 90 + [1] * 10
    rows = [row for start in range(0, 180, 12) for row in Sampler(strata, 1).take(start, 12)]
    assert Counter(rows) == dict.fromkeys(range(90), 1) | dict.fromkeys(range(90, 100), 9)
