"""What the card, the report and an export say of links, splits and inherited terms."""

import base64
import io
from collections import Counter

import numpy as np
import pytest
from helpers import build, drive, photo, textured, tiles, within
from PIL import Image

from structdamage import export, report
from structdamage.cards.link_gallery import draw_links
from structdamage.dataset.reader import Dataset

PHOTO = textured(1, (480, 360))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A drive with a buffer, and a source that claims CC BY for a crop of a stricter photo."""
    road = {f"crack/{x}.png": pixels for x, pixels in drive().items()}
    photos = {"crack/1.png": PHOTO, "source.toml": 'license = "CC-BY-NC-4.0"'}
    cut = {
        "train/crack/a.png": PHOTO[100:260, 200:360],
        "test/crack/b.jpg": photo(7),
        "source.toml": 'license = "CC-BY-4.0"',
    }
    files = within("road", road) | within("photos", photos) | within("cut", cut)
    return build(tmp_path_factory.mktemp("linked"), files)


@pytest.fixture(scope="module")
def road_rows(built):
    return Counter(row.split for row in built.rows.values() if row.source == "road")


@pytest.fixture(scope="module")
def card(built):
    return (built.out / "README.md").read_text()


@pytest.fixture(scope="module")
def page(built):
    return report(built.out).read_text()


def test_the_card_shows_each_class_by_split(card, road_rows):
    counts = " | ".join(str(road_rows[name]) for name in ("train", "validation", "test", "buffer"))
    assert "| Source | Class | train | validation | test | buffer | Why it is uneven |" in card
    assert f"| road | crack | {counts} |" in card
    assert "| photos | crack | 1 | 0 | 0 | 0 | it has too few pictures" in card


@pytest.mark.parametrize(
    "text",
    [
        "**Neither train nor test on `buffer`.**",
        "`links.parquet` lists pairs of rows",
        "| cut | photos | 1 | CC-BY-4.0 AND CC-BY-NC-4.0 | no | yes |",
        "- cut: The licence claim of cut is suspect: 1 of its 2 pictures trace to photos",
        "| Copies | Related | Overlapping |",
        "| cut | test | 1 | 0 | 0 | 0 |",
    ],
)
def test_the_card_explains(card, text):
    assert text in card


def test_the_card_has_no_caveat_of_an_untraced_build(card):
    assert "only where their names show it" not in card
    assert "Not traced" not in card


def test_the_attribution_has_the_suspect_claim(built):
    section = (built.out / "ATTRIBUTION.md").read_text().split("## ")[1]
    assert section.startswith("cut\n")
    assert "- Conflict: The licence claim of cut is suspect: 1 of its 2 pictures" in section


def test_without_a_buffer_none_is_mentioned(tmp_path):
    out = build(tmp_path, within("a", tiles(range(4)))).out
    assert "buffer" not in (out / "README.md").read_text()
    assert ">buffer<" not in report(out).read_text().replace("\n", "")


@pytest.mark.parametrize(
    "text",
    [
        "Nobody trains or tests on <b>buffer</b>",
        "<td>it has too few pictures",
        "The licence claim of cut is suspect",
        "Of those, overlapping",
        "<h3>Crop: cut from photos (1)</h3>",
        "<h3>Version: road (",
    ],
)
def test_the_report_shows(page, text):
    assert text in page


def outline_xyxy(data_url):
    data = base64.b64decode(data_url.partition(",")[2])
    red, green, blue = np.asarray(Image.open(io.BytesIO(data)), int).transpose(2, 0, 1)
    ys, xs = np.nonzero((red + green) / 2 - blue > 90)
    return [xs.min(), ys.min(), xs.max(), ys.max()]


def test_the_shared_part_is_outlined_on_both_pictures(built):
    dataset = Dataset(built.out)
    crops, *_ = draw_links(dataset, dataset.manifest("id", "source").to_pylist())
    (drawn,) = crops.drawn
    assert outline_xyxy(drawn.first_data_url) == pytest.approx([0, 0, 239, 239], abs=3)
    assert outline_xyxy(drawn.second_data_url) == pytest.approx([100, 50, 180, 130], abs=3)


def test_an_export_leaves_out_the_buffer_and_counts_it(built, road_rows, tmp_path):
    result = export(built.out, format="imagefolder", configs=["damage"], out=tmp_path)
    assert result.left_out == {"in the buffer between splits": road_rows["buffer"]}
    assert len(list(tmp_path.glob("*/*/*"))) == len(built.rows) - road_rows["buffer"]
    assert not (tmp_path / "buffer").exists()


def test_an_export_warns_of_a_suspect_claim_without_naming_what_it_left_out(built, tmp_path):
    export(built.out, format="imagefolder", configs=["damage"], use="commercial", out=tmp_path)
    text = (tmp_path / "ATTRIBUTION.md").read_text()
    assert "cut is suspect: pictures of it that are not here trace to a source with" in text
    assert "photos" not in text
