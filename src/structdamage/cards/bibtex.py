"""The sources' citations as BibTeX, in which users' text stays text."""

import re
from collections.abc import Iterable

from structdamage.dataset.source import Source

_LATEX_ESCAPES = str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "`": "'",  # backticks could end the Markdown block around the entries
        **{character: "\\" + character for character in "&%$#_{}"},
    }
)


def bibtex(sources: Iterable[Source]) -> str:
    """An entry for each source that names authors, a DOI or an address."""
    entries = []
    for source in sources:
        if source.citation.authors or source.citation.link:
            entries.append(_entry(source))
    return "\n\n".join(entries)


def _entry(source: Source) -> str:
    cited = source.citation
    key = re.sub(r"[^A-Za-z0-9-]", "", source.name) or "source"
    title = _latex(cited.title or source.title or source.name)
    fields = {
        "author": _latex(" and ".join(cited.authors)),
        "title": "{" + title + "}",  # the second pair of braces keeps its capitals
        "year": cited.year,
        "doi": _verbatim(cited.doi),
        "url": _verbatim(cited.url),
    }
    lines = [f"  {name} = {{{value}}}," for name, value in fields.items() if value]
    return "\n".join(["@misc{" + key + ",", *lines, "}"])


def _latex(text: str) -> str:
    return " ".join(text.split()).translate(_LATEX_ESCAPES)


def _verbatim(address: str) -> str:
    """Escapes would break an address, so what could end its field is dropped."""
    return re.sub(r"[\s{}`]", "", address)
