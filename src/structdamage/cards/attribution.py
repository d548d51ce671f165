"""Links to licences, and the licence field of a Hub card."""

from structdamage.licenses.terms import KNOWN, UNKNOWN, Terms, terms_of

# The Hub has its own ids, which are not SPDX.
_HUB_IDS = {
    "cc0-1.0",
    "cc-by-2.0",
    "cc-by-2.5",
    "cc-by-3.0",
    "cc-by-4.0",
    "cc-by-sa-3.0",
    "cc-by-sa-4.0",
    "cc-by-nc-2.0",
    "cc-by-nc-3.0",
    "cc-by-nc-4.0",
    "cc-by-nc-sa-2.0",
    "cc-by-nc-sa-3.0",
    "cc-by-nc-sa-4.0",
    "mit",
    "apache-2.0",
    "bsd-2-clause",
    "bsd-3-clause",
    "etalab-2.0",
    "cdla-permissive-1.0",
    "cdla-permissive-2.0",
    "cdla-sharing-1.0",
}


def hub_license(terms: Terms, file: str, repository: str) -> dict[str, str]:
    """One licence is named only when it covers everything, unmodified."""
    if terms.license.lower() in _HUB_IDS and terms == terms_of(terms.license):
        return {"license": terms.license.lower()}
    # The Hub takes only an address here.
    link = f"https://huggingface.co/{repository}/blob/main/{file}" if repository else file
    return {"license": "other", "license_name": _name_of_mixture(terms), "license_link": link}


def _name_of_mixture(terms: Terms) -> str:
    if not terms.redistributable:
        return "restricted"
    return "mixed" if terms.commercial_use else "mixed-non-commercial"


def license_links(expression: str) -> list[str]:
    """The SPDX page of each licence in the expression that has one."""
    names = expression.split(" AND ")
    return [f"https://spdx.org/licenses/{name}.html" for name in names if _is_on_spdx(name)]


def _is_on_spdx(name: str) -> bool:
    return name in KNOWN and name != UNKNOWN and not name.startswith("LicenseRef-")
