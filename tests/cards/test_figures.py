"""The papers' figures about a dataset, and the balanced config."""

import datasets
import pytest
from helpers import box_mask, build, photo, tiles, voc, within

from structdamage import UserError, report, study
from structdamage.cards.figures import count_figures, country_of
from structdamage.cards.missing_surfaces import sources_by_surface
from structdamage.dataset.reader import Dataset


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    materials = {f"Cob/{seed}.jpg": photo(seed) for seed in range(40, 50)}
    files = within("historic-buildings", materials | {"Cob/uncracked/1.jpg": photo(50)})
    files |= within("slabs", tiles(range(20)) | {"source.toml": 'surface = "concrete"'})
    drawn = {"1.jpg": photo(30), "1_mask.png": box_mask(), "source.toml": 'config = "lab"'}
    files |= within("drawn", drawn)
    files |= within(
        "boxed", {"1.jpg": photo(31, size=(128, 64)), "1.xml": voc("D00", "D40", size=(128, 64))}
    )
    return build(tmp_path_factory.mktemp("figures"), files)


def test_the_figures_count_what_is_there(built):
    dataset = Dataset(built.out)
    charts, tables, pixel_shares = count_figures(dataset, dataset.info.shards)
    assert charts["Resolution"] == {"96 x 64": 32, "128 x 64": 1}
    assert charts["Country"] == {"One of several": 11, "Not stated": 22}
    assert charts["Sources in each country"] == {"Iran": 1, "Portugal": 1, "Not stated": 3}
    assert tables["Classes by source"]["historic-buildings"] == {"crack": 10, "undamaged": 1}
    assert tables["Annotations by source"]["drawn"] == {"mask": 1}
    assert tables["Objects of each class"]["pothole"].total() == 1
    assert tables["The balanced subset"]["cob"] == {"train": 8, "validation": 1, "test": 1}
    assert pixel_shares["crack"] == 30 * 15 / (96 * 64)


@pytest.mark.parametrize(
    ("path", "country"),
    [("China_Drone/train/images/1.jpg", "China"), ("United_States/1.jpg", "United States")],
)
def test_a_source_of_several_countries_is_told_apart_by_its_folders(path, country):
    assert country_of(path, ["Japan", "United States", "China"]) == country


def test_a_report_of_one_config_shows_no_other(built, tmp_path):
    page = report(built.out, out=tmp_path / "lab.html", configs=["lab"]).read_text()
    assert "drawn/1.jpg" in page
    assert "7.324%" in page
    assert "slabs" not in page
    with pytest.raises(UserError, match="no config 'labs'"):
        report(built.out, out=tmp_path / "other.html", configs=["labs"])


def test_the_balanced_config_holds_the_damaged_rows_with_a_surface(built, tmp_path):
    splits = datasets.load_dataset(str(built.out), "balanced", cache_dir=tmp_path)
    ids = {row_id for split in splits.values() for row_id in split["id"]}
    assert ids == {row_id for row_id, row in built.rows.items() if row.damaged and row.surface}
    assert len(ids) == 20
    card = (built.out / "README.md").read_text()
    assert "It has 2 of the paper's nine classes" in card
    assert "| stone | 0 | historic-buildings |" in card.replace("\\", "")
    assert all(sources_by_surface().values())


def test_the_papers_study_says_which_classes_it_scored(built, tmp_path):
    recipe = {"pretrained": False, "image_size": 32, "batch_size": 4, "max_steps": 1}
    tables = study("structdamage", built.out, out=tmp_path, models=["test_resnet"], **recipe)
    _, classes, by_class = tables.values()
    counts = {line["class"]: (line["train"], line["test"]) for line in classes if not line["note"]}
    assert counts == {"cob": (8, 1), "concrete": (8, 1)}
    assert {line["class"]: line["images"] for line in by_class if line["images"]} == {
        "cob": 1,
        "concrete": 1,
    }
    assert "Not scored. Add historic" in (tmp_path / "results.md").read_text()
