"""The audit of a whole dataset, of one row and of one picture."""

import csv
import io
import json

import pytest
from helpers import build, cli, encode, photo, within
from PIL import Image

from structdamage import UserError, audit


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
        assert finding.id.startswith("synthetic-tiles/Cracked/1")
        assert finding.license == "CC-BY-4.0"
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


def test_users_text_stays_text_in_csv(tmp_path):
    text = '=1+1, "<script>alert(1)</script>"'
    files = {"Cracked/a.jpg": photo(1), "source.toml": f"attribution = '{text}'"}
    built = build(tmp_path, within("a", files))
    (row,) = csv.DictReader(io.StringIO(cli("audit", built.out, "--csv").stdout))
    assert row["attribution"] == f"'{text}"


def test_catalogued_sources_come_with_evidence_and_conflicts(tmp_path):
    files = {"cracksc/image/119.jpg": photo(1), "rdd2022/test/images/Japan_000001.jpg": photo(2)}
    built = build(tmp_path, files)
    _, rdd2022 = json.loads(cli("audit", built.out, "--json").stdout)["findings"]
    assert "figshare" in rdd2022["conflicts"][0]
    assert "README" in rdd2022["evidence"][0]
