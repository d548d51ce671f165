"""The HTML report."""

import json

import pytest
from helpers import build, cli, photo, tiles, within, write

from structdamage import UserError, report
from structdamage.cards.gallery import choose_copy_sets


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    files = {
        "Cracked/<img src=x>.jpg": photo(1),
        "Cracked/b.png": photo(1, "PNG"),
        "<b>.jpg": "x",
        "source.toml": """attribution = '=1+1, "<script>alert(1)</script>"'""",
    }
    return build(tmp_path_factory.mktemp("report"), within("a", files))


@pytest.fixture(scope="module")
def page(built):
    return report(built.out).read_text()


def test_users_text_stays_text(page):
    assert "<script" not in page
    assert "<img src=x" not in page
    assert "a/&lt;b&gt;.jpg" in page


def test_it_shows_an_example_and_a_pair_of_copies(page):
    assert page.count('src="data:image/jpeg') == 3


def test_it_warns_of_restricted_pictures(page):
    assert "Do not publish" in page


@pytest.mark.parametrize(
    ("settings", "is_restricted"),
    [
        ('license = "MIT"', False),
        ('license = "proprietary"', True),
        ('license = "MIT"\nexclude = ["Cracked/1.jpg"]', True),
    ],
)
def test_the_command_and_the_page_say_whether_it_may_be_published(
    tmp_path, settings, is_restricted
):
    out = build(tmp_path, within("a", tiles([1, 2]) | {"source.toml": settings})).out
    done = cli("report", out, "--json")
    assert json.loads(done.stdout)["restricted"] == is_restricted
    assert ("Do not publish" in done.stderr) == is_restricted
    assert ("Do not publish" in (out / "report.html").read_text("utf-8")) == is_restricted


def test_a_report_in_the_datasets_folder_does_not_outlive_a_take_down(tmp_path):
    out = build(tmp_path, within("a", tiles([1, 2]))).out
    pages = {report(out), report(out, out=out / "old/first.html")}
    own = write(out, {"mine.html": "<html>"}) / "mine.html"
    build(tmp_path, resplit=True)
    assert set(out.rglob("*.html")) == {*pages, own}
    build(tmp_path, {"a/source.toml": 'exclude = ["Cracked/1.jpg"]'})
    assert set(out.rglob("*.html")) == {own}


def test_another_file_is_never_replaced(built):
    with pytest.raises(UserError, match="no report of ours"):
        report(built.out, out=built.out / "README.md")


def copy_of(survivor, reason="same-file"):
    return {"source": "a", "duplicate_of": survivor, "reason": reason}


@pytest.mark.parametrize(
    ("entries", "sizes"),
    [
        ([copy_of(None)], {}),
        ([copy_of("x")] * 5, {"x": 3}),
        ([*map(copy_of, "wxyzw")], {"w": 2, "x": 1, "y": 1}),
        ([*map(copy_of, "wxy"), copy_of("z", "same-picture")], {"z": 1, "w": 1, "x": 1}),
    ],
)
def test_a_few_sets_of_a_few_copies_are_chosen(entries, sizes):
    sets = choose_copy_sets(entries)
    assert {survivor: len(copies) for survivor, copies in sets.items()} == sizes
