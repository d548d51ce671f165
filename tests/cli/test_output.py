"""Tables and remarks on the terminal."""

import pytest

from structdamage.cli.output import print_table, say


def test_numbers_align_right_and_the_rest_left(capsys):
    rows = [["metu", 40000, 0.5, True, None], ["a", 7, 1.0, False, "x"]]
    print_table(["source", "rows", "f1", "shared", "note"], rows)
    assert capsys.readouterr().out.splitlines() == [
        "source    rows      f1  shared  note",
        "metu    40,000  0.5000  yes     -",
        "a            7  1.0000  no      x",
        "",
    ]


def test_a_table_without_rows_is_its_header(capsys):
    print_table(["a", "b"], [])
    assert capsys.readouterr().out == "a  b\n\n"


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Brücke", "Brücke"),
        ("two\nlines", "two\nlines"),
        ("\x1b[31mred\r", "?[31mred?"),
        ("no text: \udcff", "no text: ?"),
    ],
)
def test_file_names_are_shown_harmlessly(capsys, text, shown):
    say(text)
    assert capsys.readouterr().out == shown + "\n"


def test_remarks_go_to_standard_error(capsys):
    say("Note", remark=True)
    assert capsys.readouterr() == ("", "Note\n")
