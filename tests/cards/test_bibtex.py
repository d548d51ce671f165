"""Citations as BibTeX."""

import pytest

from structdamage.cards.bibtex import bibtex
from structdamage.dataset.source import Citation, Source


def test_an_entry():
    citation = Citation(authors=("Ada", "Bo"), title="On UAVs", year=2020, doi="10.1/a_b {c}")
    assert bibtex([Source(name="my set!", citation=citation)]).splitlines() == [
        "@misc{myset,",
        "  author = {Ada and Bo},",
        "  title = {{On UAVs}},",
        "  year = {2020},",
        "  doi = {10.1/a_bc},",
        "}",
    ]


def test_a_title_alone_is_nothing_to_cite():
    assert bibtex([Source(name="a", citation=Citation(title="Cracks"))]) == ""


@pytest.mark.parametrize(
    ("title", "latex"),
    [
        ("R&D 5% $1 #2 a_b {c}", r"R\&D 5\% \$1 \#2 a\_b \{c\}"),
        (r"\input", r"\textbackslash{}input"),
        ("~^", r"\textasciitilde{}\textasciicircum{}"),
        ("a\n```\nb", "a ''' b"),
    ],
)
def test_users_text_stays_text(title, latex):
    source = Source(name="a", citation=Citation(authors=("Ada",), title=title))
    assert "  title = {{" + latex + "}}," in bibtex([source]).splitlines()
