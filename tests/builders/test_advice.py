"""Files that are not understood are named, and no class is proposed without a reason."""

import pytest
from helpers import box_mask, build_own, photo

from structdamage.builders.file_kinds import kind_of

FOLDERS = {"cracked/a.jpg": photo(1), "intact/b.jpg": photo(2)}


@pytest.mark.parametrize(
    ("path", "start", "what"),
    [
        ("DJI_1.DNG", "", "raw photo"),
        ("runs/best.pt", "", "model"),
        ("a.psd", "", "editor"),
        ("gTruth.mat", "", "MATLAB"),
        ("export.ndjson", '{"data_row": {"id": 1}}', "Labelbox"),
        ("a.json", '{"metadata": {}, "instances": [{"className": "x"}]}', "SuperAnnotate"),
        ("a.json", '{"height": 3}', "no known format"),
        ("notes", "", "no known format"),
        ("IMG_0001", "\xff\xd8\xff\xe1", "JPEG"),
    ],
)
def test_what_a_file_seems_to_be(path, start, what):
    assert what in kind_of(path, start.encode("latin-1")).what


FOREIGN = {
    "best.pt": "PK",
    "cracked/a.json": '{"title": "a.jpg", "geoData": {"latitude": 1}}',
    "cracked/a.xml": "<PAMDataset><Metadata/></PAMDataset>",
    "cracked/a.txt": "A wall with a long crack, seen from the north.",
    "export.ndjson": '{"data_row": {"external_id": "a.jpg"}}\n',
    "flight.csv": "time,altitude\n1,30\n",
}


@pytest.mark.parametrize("path", FOREIGN)
def test_a_foreign_file_is_named_and_cancels_nothing(tmp_path, path):
    built = build_own(tmp_path, FOLDERS | {path: FOREIGN[path]})
    assert [built[name].damaged for name in FOLDERS] == [True, False]
    assert path in built.advice


def test_notes_code_and_raw_twins_need_no_advice(tmp_path):
    files = dict.fromkeys(["README.md", "LICENSE", "train.py", "cracked/a.DNG", "a.xmp"], "x")
    assert "not read" not in build_own(tmp_path, FOLDERS | files).advice


def test_a_file_outside_the_stated_format_is_named(tmp_path):
    built = build_own(tmp_path, FOLDERS | {"labels.csv": "file,label\n"}, 'format = "folders"')
    assert "labels.csv was not read. It is no part of the stated format (folders)" in built.advice


@pytest.mark.parametrize(
    "folders",
    [
        ("DCIM/100MEDIA", "DCIM/101MEDIA"),
        ("2026-05-04", "2026-05-11"),
        ("Site A", "Site B", "Hamburg"),
        ("Hamburg/flight 1", "Bremen/flight 1"),
    ],
)
def test_cameras_dates_and_places_make_no_labelled_rows(tmp_path, folders):
    files = {f"{folder}/1.jpg": photo(seed) for seed, folder in enumerate(folders)}
    built = build_own(tmp_path, files)
    assert {row.split for row in built.rows.values()} == {"unlabelled"}
    assert "[labels]" not in built.advice


def test_unknown_folders_are_listed_with_a_class_only_where_they_suggest_one(tmp_path):
    names = ["Riss", "hairline cracks", "no spalling"]
    built = build_own(tmp_path, {f"{name}/1.jpg": photo(n) for n, name in enumerate(names)})
    assert '"Riss" = "..."' in built.advice
    assert '"hairline cracks" = "crack"' in built.advice
    assert '"no spalling" = "..."' in built.advice
    assert 'format = "images"' in built.advice


@pytest.mark.parametrize(
    ("others", "damaged"),
    [
        ({"rust/1.jpg": photo(2)}, False),
        ({"dent/1.jpg": photo(2), "ground_truth/dent/1_mask.png": box_mask()}, False),
        ({"blurry/1.jpg": photo(2)}, None),
    ],
)
def test_good_means_undamaged_only_beside_damage(tmp_path, others, damaged):
    assert build_own(tmp_path, {"good/1.jpg": photo(1)} | others)["good/1.jpg"].damaged is damaged


@pytest.mark.parametrize(("claim", "is_quoted"), [("CC BY 4.0", True), ("undefined", False)])
def test_an_uploaders_licence_is_quoted_but_not_taken(tmp_path, claim, is_quoted):
    readme = f"Provided by a Roboflow user\r\nLicense: {claim}\r\n\r\n"
    built = build_own(tmp_path, FOLDERS | {"README.dataset.txt": readme})
    assert ('If you trust it, write license = "CC-BY-4.0"' in built.advice) == is_quoted
    assert {row.license for row in built.rows.values()} == {"NOASSERTION"}
