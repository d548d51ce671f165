"""Users' text stays text in Markdown."""

import pytest

from structdamage.cards.render import Markdown, code, escape_markdown, front_matter


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567, "1,234,567"),
        (0.5, "0.5000"),
        (None, "-"),
        (True, "True"),
        ("two\n  lines", "two lines"),
        ("a|b", r"a\|b"),
        ("[x](y) <b>", r"\[x\](y) \<b\>"),
        ("*a* `b` ~c~ $d$ &e \\", r"\*a\* \`b\` \~c\~ \$d\$ \&e \\"),
        ("https://host/a_b", "https://host/a_b"),
        ("_a_ b__c", r"\_a\_ b\_\_c"),
        ("# 1 # 2", r"\# 1 # 2"),
        ("- a-b", r"\- a-b"),
        ("+1", r"\+1"),
        ("=", r"\="),
        (Markdown("**meant**"), "**meant**"),
    ],
)
def test_escaping(value, text):
    assert escape_markdown(value) == text


@pytest.mark.parametrize(("value", "span"), [("a_b*", "`a_b*`"), ("a`|\nb", "`a b`"), (3, "`3`")])
def test_nothing_ends_a_code_span(value, span):
    assert escape_markdown(code(value)) == span


def test_front_matter_keeps_order_and_letters():
    assert front_matter({"z": "Brücke", "a": [1]}) == "---\nz: Brücke\na:\n- 1\n---\n\n"
