"""What each licence allows, alone, combined and after a permission."""

from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from structdamage import UserError
from structdamage.licenses.terms import KNOWN, check_use, combine, permitted, terms_of


def permissions(terms):
    return {
        name
        for name in ("commercial_use", "redistributable", "models_shareable")
        if getattr(terms, name)
    }


EVERYTHING = {"commercial_use", "redistributable", "models_shareable"}


@pytest.mark.parametrize(
    ("expression", "allowed", "obligations"),
    [
        ("CC0-1.0", EVERYTHING, ()),
        ("MIT", EVERYTHING, ("credit", "notice")),
        ("CC-BY-SA-4.0", EVERYTHING, ("credit", "share-alike")),
        ("GPL-3.0-only", EVERYTHING, ("credit", "notice", "share-alike")),
        ("CC-BY-NC-4.0", {"redistributable", "models_shareable"}, ("credit", "non-commercial")),
        ("CC-BY-ND-4.0", {"commercial_use"}, ("credit", "no-derivatives")),
        ("LicenseRef-CODEBRIM", {"models_shareable"}, ("credit", "non-commercial", "no-sharing")),
        ("LicenseRef-GAPs-academic", set(), ("credit", "non-commercial", "no-sharing")),
        ("proprietary", {"commercial_use", "models_shareable"}, ("no-sharing",)),
        ("unknown", set(), ("ask-the-owner",)),
        ("LicenseRef-Mine", set(), ("ask-the-owner",)),
        ("MIT AND unknown", set(), ("credit", "notice", "ask-the-owner")),
    ],
)
def test_what_a_licence_allows_and_demands(expression, allowed, obligations):
    terms = terms_of(expression)
    assert permissions(terms) == allowed
    assert terms.obligations == obligations


@pytest.mark.parametrize(
    ("spelling", "expression"),
    [
        ("cc by 4.0", "CC-BY-4.0"),
        ("CC0", "CC0-1.0"),
        ("GPL-3.0", "GPL-3.0-only"),
        ("Proprietary", "LicenseRef-Proprietary"),
        ("unknown", "NOASSERTION"),
        ("mit AND Apache 2.0 AND MIT", "Apache-2.0 AND MIT"),
    ],
)
def test_spellings(spelling, expression):
    assert terms_of(spelling).license == expression


def test_an_unknown_name_is_refused_with_the_closest_one():
    with pytest.raises(UserError, match="Did you mean 'Apache-2.0'"):
        terms_of("Apachee-2.0")


@pytest.mark.parametrize(
    ("expression", "commercial_use", "redistributable", "allowed", "obligations"),
    [
        ("MIT", None, None, EVERYTHING, ("credit", "notice")),
        ("MIT", None, False, {"commercial_use"}, ("credit", "notice")),
        ("MIT", False, None, {"redistributable", "models_shareable"}, ("credit", "notice")),
        ("CC-BY-NC-4.0", True, None, EVERYTHING, ("credit",)),
        ("proprietary", None, True, EVERYTHING, ()),
        ("unknown", True, None, {"commercial_use"}, ()),
        ("unknown", False, False, set(), ("ask-the-owner",)),
    ],
)
def test_a_permission_or_ban(expression, commercial_use, redistributable, allowed, obligations):
    terms = permitted(terms_of(expression), commercial_use, redistributable)
    assert permissions(terms) == allowed
    assert terms.obligations == obligations


@pytest.mark.parametrize(
    ("expression", "uses"),
    [
        ("MIT", [None, "commercial", "redistribute"]),
        ("proprietary", [None, "commercial"]),
        ("CC-BY-NC-4.0", [None, "redistribute"]),
        ("unknown", [None]),
    ],
)
def test_uses(expression, uses):
    terms = terms_of(expression)
    assert [use for use in (None, "commercial", "redistribute") if terms.allows(use)] == uses


def test_an_unknown_use_is_refused():
    with pytest.raises(UserError, match="commercial or redistribute, not 'research'"):
        check_use("research")


def test_freedom_orders_from_the_strictest():
    names = ["unknown", "CC-BY-NC-4.0", "CC-BY-SA-4.0", "CC-BY-4.0", "CC0-1.0"]
    for stricter, freer in pairwise(names):
        assert terms_of(stricter).freedom < terms_of(freer).freedom


@given(st.lists(st.sampled_from(list(KNOWN.values())), min_size=1, max_size=4))
def test_combined_terms_allow_no_more_than_any_part(parts):
    whole = combine(parts)
    assert whole == terms_of(whole.license)
    assert whole == combine(reversed(parts))
    for part in parts:
        assert permissions(whole) <= permissions(part)
        assert set(part.obligations) <= set(whole.obligations)
