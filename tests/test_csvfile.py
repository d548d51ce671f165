"""CSV cells that a spreadsheet shows as text."""

import csv
import io

import pytest

from structdamage.csvfile import as_csv


@pytest.mark.parametrize(
    ("value", "cell"),
    [
        ("=1+1", "'=1+1"),
        ("+1", "'+1"),
        ("-1", "'-1"),
        ("@a", "'@a"),
        ("\ta", "'\ta"),
        ("a=1", "a=1"),
        (-1, "-1"),
        (None, ""),
        ('a,"b"\nc', 'a,"b"\nc'),
        (["a", 2], "a; 2"),
        (("=a", "b"), "'=a; b"),
    ],
)
def test_cells_of_the_header_and_of_rows(value, cell):
    text = as_csv([value], [[value]])
    assert list(csv.reader(io.StringIO(text))) == [[cell], [cell]]
