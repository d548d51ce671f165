"""What a source's declaration says of it."""

import pytest

from structdamage.dataset.source import Citation, Source


@pytest.mark.parametrize(
    ("fields", "credit"),
    [
        ({}, "a"),
        ({"title": "Decks", "attribution": "Ada Ltd"}, "Ada Ltd"),
        (
            {"title": "Decks", "citation": Citation(authors=("A", "B"), year=2020)},
            "Decks, A, B, 2020",
        ),
        ({"citation": Citation(authors=("A", "B", "C", "D"))}, "a, A, B, C et al."),
        ({"citation": Citation(authors=("A", "others"))}, "a, A et al."),
        ({"citation": Citation(doi="10.1/x", url="https://host")}, "a, https://doi.org/10.1/x"),
        ({"citation": Citation(url="https://host")}, "a, https://host"),
    ],
)
def test_credit(fields, credit):
    assert Source(name="a", **fields).credit == credit


@pytest.mark.parametrize(
    ("fields", "grouping"),
    [
        ({}, "Pixels only"),
        ({"group": "folder"}, "Folders"),
        ({"group": "(.*)_", "tile": 64}, "Names"),
        ({"tile": 64, "format": "sequences"}, "The parent photo"),
        ({"format": ("masks", "sequences")}, "The specimen"),
        ({"group": "folder", "group_basis": "Drives"}, "Drives"),
    ],
)
def test_grouping(fields, grouping):
    assert Source(name="a", **fields).grouping == grouping
