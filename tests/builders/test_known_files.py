"""Files that are known by their names: in any case, and where a name could mean two things."""

import pytest
from helpers import build, build_own, outside, photo, tiles, within, write, yolo, zipped
from source_fixtures import FIXTURES

from structdamage import UserError
from structdamage.builders.files.walk import disk_files, is_junk
from structdamage.builders.readers import voc
from structdamage.errors import BadInput

LABELLED = {"images/a.jpg": photo(1), "labels/a.txt": yolo()}


@pytest.mark.parametrize("name", ["source.TOML", "Source.toml"])
def test_settings_in_any_case(tmp_path, name):
    built = build_own(tmp_path, tiles([1, 2]) | {name: 'license = "MIT"\nexclude = "*/2.jpg"'})
    assert [row.license for row in built.rows.values()] == ["MIT"]
    assert len(built.manifest) == 2


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["source.toml", "source.TOML"], "both source.TOML and source.toml"),
        (["Source.toml.TXT"], "Source.toml.TXT: rename it"),
        (["source.toml.toml"], "source.toml.toml: rename it"),
    ],
)
def test_settings_that_would_be_missed_are_refused(tmp_path, names, message):
    with pytest.raises(UserError, match=message):
        build_own(tmp_path, tiles([1]) | dict.fromkeys(names, ""))


def test_settings_inside_an_archive_are_named(tmp_path):
    files = {"a.zip": zipped(within("survey", tiles([1]) | {"source.toml": 'license = "MIT"'}))}
    assert "survey/source.toml has no effect" in build_own(tmp_path, files).advice


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("data.YAML", "path: .\nnames: [spalling]"),
        ("Data.Yml", "path: .\nnames: [spalling]"),
        ("OBJ.NAMES", "spalling"),
        ("labels/Classes.TXT", "spalling"),
        ("labels/my_classes.txt", "spalling"),
    ],
)
def test_lists_of_classes(tmp_path, name, text):
    built = build_own(tmp_path, LABELLED | {name: text})
    assert built["images/a.jpg"].types == ["spalling"]
    assert len(built.manifest) == 1


def test_label_files_that_are_named_like_a_list_of_classes(tmp_path):
    files = {
        "images/two_classes.jpg": photo(1),
        "Labels/two_classes.txt": yolo(),
        "Labels/gone_labels.txt": yolo(),
        "classes.txt": "spalling",
    }
    built = build_own(tmp_path, files)
    assert built["images/two_classes.jpg"].types == ["spalling"]
    assert built.entry("Labels/gone_labels.txt").reason.startswith("orphan-annotation")


def test_a_table_that_is_named_like_a_list_of_classes(tmp_path):
    files = {"a.jpg": photo(1), "b.jpg": photo(2), "labels.txt": "a.jpg crack\nb.jpg intact"}
    built = build_own(tmp_path, files)
    assert [row.damaged for _, row in sorted(built.rows.items())] == [True, False]


def test_a_broken_file_does_not_make_polygons_boxes(tmp_path):
    files = {f"{n}.jpg": photo(n) for n in range(3)} | {"classes.txt": "crack"}
    files |= {"0.txt": "0 oops", "1.txt": "0 .1 .1 .9 .1 .5 .9", "2.txt": ""}
    assert build_own(tmp_path, files)["2.jpg"].has_mask


@pytest.mark.parametrize(
    ("box", "message"),
    [("", "an <object> has no <bndbox>"), ("<bndbox><xmin>1</xmin></bndbox>", "has no <ymin>")],
)
def test_a_voc_object_without_its_box(box, message):
    with pytest.raises(BadInput, match=message):
        voc.parse(f"<annotation><object><name>a</name>{box}</object></annotation>".encode(), 1)


def test_drawings_in_any_case(tmp_path):
    built = build_own(tmp_path, LABELLED | {"segmentationobject/b.png": photo(2, "PNG")})
    assert list(built.rows) == ["mine/images/a.jpg"]


@pytest.mark.parametrize("path", ["a/thumbs.db", "Desktop.ini", "__macosx/a.jpg"])
def test_system_files_in_any_case(path):
    assert is_junk(path)


def test_what_cannot_be_entered_is_listed(tmp_path):
    write(tmp_path, {"$RECYCLE.BIN/deleted.jpg": photo(1)})
    (tmp_path / "loop.jpg").symlink_to("loop.jpg")
    codes = {path: problem.code for path, problem in disk_files(tmp_path)}
    assert codes == {"$RECYCLE.BIN": "system-file", "loop.jpg": "unreadable"}


def test_arrays_in_any_case(tmp_path):
    fixture = FIXTURES["peer-phi-net"]
    files = {
        name.replace("_X_", "_x_").replace("_y_", "_Y_"): data
        for name, data in fixture.files.items()
    }
    rows = build(tmp_path, within("peer-phi-net", files)).rows
    assert len(rows) == len(fixture.rows)
    assert all(row.source_labels for row in rows.values())


def test_the_config_called_default_is_the_default_one(tmp_path):
    files = within("a", tiles([1])) | within(
        "b", tiles([2]) | {"source.toml": 'config = "default"'}
    )
    out = build(tmp_path, files).out
    code = f"import datasets; print(sum(map(len, datasets.load_dataset({str(out)!r}).values())))"
    assert outside(code, tmp_path) == 2


@pytest.mark.parametrize(("config", "message"), [("aux", "on Windows"), ("x" * 300, "too long")])
def test_a_config_that_cannot_be_a_folder_is_refused(tmp_path, config, message):
    with pytest.raises(UserError, match=f"source.toml: .*{message}"):
        build_own(tmp_path, tiles([1]), f'config = "{config}"')
