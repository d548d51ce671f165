import io
import json

import numpy as np
import pytest
from helpers import box_mask, encode, photo, write
from PIL import Image

from structdamage import UserError
from structdamage.dataset.reader import Dataset
from structdamage.dataset.tables import ParquetFile
from structdamage.imaging.encode import encode_png
from structdamage.imaging.overlay import PALETTE, as_layer
from structdamage.suspects.entries import PredictedBox, Prediction, Suspect
from structdamage.suspects.page import write_page


def contents_of(index):
    script = (index.parent / "page-files/contents.js").read_text("utf-8")
    return json.loads(script.removeprefix("const PAGE = ").removesuffix(";\n"))


def pictures_of(index):
    return {path.name: path.read_bytes() for path in index.parent.glob("page-files/pictures/*")}


@pytest.mark.parametrize("encoder", [encode, encode_png])
def test_a_layer_has_each_class_in_its_colour_on_a_clear_background(encoder):
    mask = np.random.default_rng(0).choice(np.array([0, 1, 11, 255], np.uint8), (13, 29))
    layer = np.asarray(Image.open(io.BytesIO(as_layer(encoder(mask)))).convert("RGBA"))
    np.testing.assert_array_equal(layer[mask > 0, :3], PALETTE[mask[mask > 0]])
    np.testing.assert_array_equal(layer[..., 3], np.where(mask, 255, 0))


def test_a_colour_picture_is_no_mask():
    with pytest.raises(ValueError, match="8-bit grey"):
        as_layer(encode(box_mask((255, 0, 0))))


def test_a_second_page_reads_no_picture_again_and_removes_only_its_own(project, monkeypatch):
    index = project.page("tiles/Cracked/1.jpg", "masks/images/30.jpg")
    assert len(pictures_of(index)) == 3
    write(index.parent, {"suspects.csv": "mine", "page-files/pictures/notes.txt": "mine"})
    read = ParquetFile.read_row_group

    def read_no_image(file, group, columns):
        assert "image" not in columns
        return read(file, group, columns)

    monkeypatch.setattr(ParquetFile, "read_row_group", read_no_image)
    project.page("tiles/Cracked/1.jpg")
    assert set(pictures_of(index).values()) == {photo(1), b"mine"}
    assert (index.parent / "suspects.csv").exists()


def test_a_new_picture_under_an_old_name_is_copied(project):
    project.page("tiles/Cracked/1.jpg")
    project.build({"tiles/Cracked/1.jpg": photo(77)})
    assert list(pictures_of(project.page("tiles/Cracked/1.jpg")).values()) == [photo(77)]


def test_it_refuses_a_foreign_page_and_an_unknown_row(project):
    write(project.folder, {"site/index.html": "mine"})
    with pytest.raises(UserError, match="index.html exists and is no page of ours"):
        project.page(out=project.folder / "site")
    with pytest.raises(UserError, match="is a file"):
        project.page(out=project.folder / "site/index.html")
    assert (project.folder / "site/index.html").read_text() == "mine"
    with pytest.raises(UserError, match="has no row tiles/none.jpg"):
        project.page("tiles/none.jpg")


def test_a_16_bit_picture_is_stretched(new_project):
    dark = np.random.default_rng(0).integers(100, 900, (64, 96)).astype(np.uint16)
    index = new_project("deep", {"own/crack/a.png": dark}).page("own/crack/a.png")
    (picture,) = pictures_of(index).values()
    assert Image.open(io.BytesIO(picture)).convert("L").getextrema() == (0, 255)


def test_numpy_numbers_become_json(project):
    box = PredictedBox(np.array([1, 2, 3, 4], np.float32), np.int64(1), np.float32(0.5))
    suspect = Suspect("boxes/20.jpg", np.float32("nan"), prediction=Prediction(boxes=[box]))
    (shown,) = contents_of(project.page(suspect))["suspects"]
    assert shown["score"] is None
    assert shown["prediction"]["boxes"] == [{"xywh": [1, 2, 3, 4], "classId": 1, "confidence": 0.5}]


def test_a_dataset_of_format_1_has_a_page(shared, tmp_path):
    dataset = Dataset(shared / "format-1/structdamage")
    suspects = [Suspect(entry.id, 1) for entry in dataset.entries() if entry.shard]
    rows = contents_of(write_page(dataset, suspects, tmp_path, title="Old"))["rows"]
    assert len(rows) == len(suspects)
    assert any(row["mask"] for row in rows)
    assert any(row["boxes"] for row in rows)
