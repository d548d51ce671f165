"""Which of a test's scores may be shown."""

import pytest

from structdamage.models.headline import without_misleading_scores


@pytest.mark.parametrize(
    ("per_class", "lacking"),
    [
        ({"a": {"images": 1}, "b": {"images": 2}}, None),
        ({"a": {"images": 1}}, ["b"]),
        ({"a": {"images": 1}, "b": {"images": 0}}, ["b"]),  # predicted, but never true
        ({"background": {"pixels": 9}, "a": {"pixels": 0}, "b": {"pixels": 0}}, ["a", "b"]),
    ],
)
def test_a_class_is_lacking_unless_it_is_true_somewhere(per_class, lacking):
    results = without_misleading_scores({"metrics": {}, "per_class": per_class}, ["a", "b"])
    assert results.get("lacking_classes") == lacking
    assert ("metrics" in results) == (lacking is None)


def test_an_interval_without_width_is_none():
    results = {"intervals": {"accuracy": [1.0, 1.0], "kappa": [0.5, 1.0]}}
    intervals = without_misleading_scores(results, [])["intervals"]
    assert intervals == {"accuracy": None, "kappa": [0.5, 1.0]}
