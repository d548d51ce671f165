"""The card's licence field, and the attribution file."""

import pytest
import yaml
from helpers import build, photo, tiles, within

from structdamage.cards.attribution import hub_license, license_links
from structdamage.licenses.terms import permitted, terms_of


@pytest.mark.parametrize(
    ("licences", "field"),
    [
        (["CC-BY-4.0", "CC-BY-4.0"], ["cc-by-4.0", None]),
        (["CC-BY-4.0", "CC-BY-SA-4.0"], ["other", "mixed"]),
        (["MIT", "CC-BY-NC-4.0"], ["other", "mixed-non-commercial"]),
        (["MIT", "unknown"], ["other", "restricted"]),
    ],
)
def test_the_cards_licence_claims_no_more_than_the_rows_allow(tmp_path, licences, field):
    files = {}
    for n, licence in enumerate(licences):
        files |= within(f"s{n}", tiles([n]) | {"source.toml": f'license = "{licence}"'})
    card = yaml.safe_load((build(tmp_path, files).out / "README.md").read_text().split("---\n")[1])
    assert [card["license"], card.get("license_name")] == field


def test_a_licence_that_a_ban_changed_is_not_named():
    terms = permitted(terms_of("MIT"), commercial_use=False, redistributable=None)
    assert hub_license(terms, "ATTRIBUTION.md", "datasets/org/name") == {
        "license": "other",
        "license_name": "mixed-non-commercial",
        "license_link": "https://huggingface.co/datasets/org/name/blob/main/ATTRIBUTION.md",
    }


@pytest.mark.parametrize(
    ("expression", "linked"),
    [
        ("CC-BY-4.0 AND MIT", ["CC-BY-4.0", "MIT"]),
        ("LicenseRef-CODEBRIM AND MIT", ["MIT"]),
        ("NOASSERTION", []),
    ],
)
def test_only_spdx_licences_are_linked(expression, linked):
    assert license_links(expression) == [
        f"https://spdx.org/licenses/{name}.html" for name in linked
    ]


def test_catalogued_sources_come_with_notices_and_bibtex(tmp_path):
    files = {"cracksc/image/119.jpg": photo(1), "rdd2022/test/images/Japan_000001.jpg": photo(2)}
    text = (build(tmp_path, files).out / "ATTRIBUTION.md").read_text()
    assert "Copyright (c) 2022 Feng Guo" in text
    assert "Permission is hereby granted" in text
    assert "@misc{rdd2022,\n  author = {Arya and Maeda" in text
