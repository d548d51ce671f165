"""Credits, licence links and BibTeX, and the licence field of a Hub card."""

import re
from collections.abc import Iterable

from structdamage.dataset.source import Source
from structdamage.licenses.terms import KNOWN, UNKNOWN, Terms, terms_of

# The Hub has its own ids, which are not SPDX.
_HUB_IDS = {
    *(
        "cc0-1.0",
        "cc-by-2.0",
        "cc-by-2.5",
        "cc-by-3.0",
        "cc-by-4.0",
        "cc-by-sa-3.0",
        "cc-by-sa-4.0",
    ),
    *("cc-by-nc-2.0", "cc-by-nc-3.0", "cc-by-nc-4.0", "cc-by-nc-sa-2.0", "cc-by-nc-sa-3.0"),
    *("cc-by-nc-sa-4.0", "mit", "apache-2.0", "bsd-2-clause", "bsd-3-clause", "etalab-2.0"),
    *("cdla-permissive-1.0", "cdla-permissive-2.0", "cdla-sharing-1.0"),
}
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "`": "'",
}


def hub_license(terms: Terms, file: str, repository: str) -> dict[str, str]:
    """One licence is named only when it covers everything, unmodified."""
    if terms.license.lower() in _HUB_IDS and terms == terms_of(terms.license):
        return {"license": terms.license.lower()}
    name = "mixed" if terms.commercial_use else "mixed-non-commercial"
    return {
        "license": "other",
        "license_name": name if terms.redistributable else "restricted",
        # The Hub takes only an address here.
        "license_link": f"https://huggingface.co/{repository}/blob/main/{file}"
        if repository
        else file,
    }


def license_links(expression: str) -> list[str]:
    names = [name for name in expression.split(" AND ") if name in KNOWN and name != UNKNOWN]
    return [f"https://spdx.org/licenses/{n}.html" for n in names if not n.startswith("LicenseRef-")]


def bibtex(sources: Iterable[Source]) -> str:
    entries = []
    for source in sources:
        cited = source.citation
        if cited.authors or cited.doi or cited.url:
            fields = {
                "author": _latex(" and ".join(cited.authors)),
                "title": "{" + _latex(cited.title or source.title or source.name) + "}",
                "year": cited.year,
                "doi": re.sub(r"[\s{}`]", "", cited.doi),
                "url": re.sub(r"[\s{}`]", "", cited.url),
            }
            lines = "".join(f"  {key} = {{{value}}},\n" for key, value in fields.items() if value)
            entries.append(
                f"@misc{{{re.sub(r'[^A-Za-z0-9-]', '', source.name) or 'source'},\n{lines}}}"
            )
    return "\n\n".join(entries)


def _latex(text: str) -> str:
    return re.sub(
        r"[\\~^`&%$#_{}]", lambda m: _LATEX.get(m[0], "\\" + m[0]), " ".join(text.split())
    )
