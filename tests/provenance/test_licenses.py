"""Terms, the audit, the card's licence field and the report."""

import csv
import io
import json

import pytest
import yaml
from helpers import build, cli, encode, photo, tiles, within
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from structdamage import UserError, audit, report
from structdamage.licenses.terms import KNOWN, combine, terms_of


@given(st.lists(st.sampled_from(list(KNOWN.values())), min_size=1, max_size=4))
def test_combined_terms_allow_no_more_than_any_part(parts):
    whole = combine(parts)
    assert whole == terms_of(whole.license) == combine(reversed(parts))
    for part in parts:
        assert (
            whole.commercial_use <= part.commercial_use
            and whole.redistributable <= part.redistributable
        )
        assert set(part.obligations) <= set(whole.obligations)


def test_the_whole_dataset(demo):
    found = {
        f.sources[0]: (f.rows, f.license, f.allowed, f.obligations)
        for f in audit(demo, use="commercial").findings
    }
    assert found["synthetic-yolo"] == (20, "CC-BY-NC-4.0", False, ["credit", "non-commercial"])
    assert found["synthetic-voc"] == (19, "CC-BY-SA-4.0", True, ["credit", "share-alike"])
    assert found["synthetic-coco"] == (21, "LicenseRef-Proprietary", True, ["no-sharing"])
    uses = [
        [],
        ["--use", "commercial"],
        ["--use", "redistribute"],
        ["--use", "commercial", "--config", "commercial"],
    ]
    assert [cli("audit", demo, *options).returncode for options in uses] == [0, 1, 1, 0]


def test_one_row_by_its_id_or_a_merged_one(demo):
    for name in ("synthetic-tiles/Cracked/1.jpg", "synthetic-tiles/Cracked/1-mirrored.jpg"):
        (finding,) = audit(demo, id=name).findings
        assert finding.id.startswith("synthetic-tiles/Cracked/1") and finding.license == "CC-BY-4.0"
    for name, message in (
        ("x/y.jpg", "has no id"),
        ("synthetic-tiles/Cracked/cut-short.jpg", "corrupt-image"),
    ):
        with pytest.raises(UserError, match=message):
            audit(demo, id=name)


def test_one_picture_even_resized_and_mirrored(demo, tmp_path):
    original = demo.parent / "raw/synthetic-yolo/images/3.jpg"
    copy = Image.open(original).transpose(Image.Transpose.FLIP_LEFT_RIGHT).resize((128, 110))
    (tmp_path / "copy.jpg").write_bytes(encode(copy, "JPEG", quality=60))
    (tmp_path / "new.jpg").write_bytes(photo(999))
    for path, how in ((original, "same file"), (tmp_path / "copy.jpg", "same fingerprint")):
        result = audit(demo, image=path, use="commercial")
        assert [(f.id, f.match) for f in result.findings] == [("synthetic-yolo/images/3.jpg", how)]
        assert result.allowed is False
    assert audit(demo, image=tmp_path / "new.jpg", use="commercial").allowed is False


def test_users_text_stays_text_in_csv_and_html(tmp_path):
    text = '=1+1, "<script>alert(1)</script>"'
    files = {"Cracked/<img src=x>.jpg": photo(1), "Cracked/b.png": photo(1, "PNG"), "<b>.jpg": "x"}
    built = build(tmp_path, within("a", files | {"source.toml": f"attribution = '{text}'"}))
    (row,) = csv.DictReader(io.StringIO(cli("audit", built.out, "--csv").stdout))
    assert row["attribution"] == f"'{text}"
    page = report(built.out).read_text()
    assert "<script" not in page and "<img src=x" not in page and "a/&lt;b&gt;.jpg" in page
    assert (
        page.count('src="data:image/jpeg') == 3 and "Do not publish" in page
    )  # an example, a pair
    with pytest.raises(UserError, match="no report of ours"):
        report(built.out, out=built.out / "README.md")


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


def test_catalogued_sources_come_with_evidence_notices_and_bibtex(tmp_path):
    files = {"cracksc/image/119.jpg": photo(1), "rdd2022/test/images/Japan_000001.jpg": photo(2)}
    built = build(tmp_path, files)
    text = (built.out / "ATTRIBUTION.md").read_text()
    assert "Copyright (c) 2022 Feng Guo" in text and "Permission is hereby granted" in text
    assert "@misc{rdd2022,\n  author = {Arya and Maeda" in text
    findings = json.loads(cli("audit", built.out, "--json").stdout)["findings"]
    assert "figshare" in findings[1]["conflicts"][0] and "README" in findings[1]["evidence"][0]
