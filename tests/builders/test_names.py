"""What is read from the names of files, folders and labels."""

import pytest

from structdamage.builders.files.walk import clean_path, globs, is_junk
from structdamage.builders.vocabulary import is_structural, split_of, target_named


@pytest.mark.parametrize(
    ("folder", "expected"),
    [
        ("train", "train"),
        ("Training/Cracked", "train"),
        ("data/valid", "validation"),
        ("test_images", "test"),
        ("test 2", "test"),
        ("traincrop", "train"),
        ("train/val", "validation"),
        ("load test", None),
        ("trainval", None),
        ("contest", None),
        ("", None),
    ],
)
def test_split_of_a_folder(folder, expected):
    assert split_of(folder) == expected


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("Cracks", "crack"),
        ("Non-cracked", "undamaged"),
        ("NO_CRACK", "undamaged"),
        ("Pot Hole.", "pothole"),
        ("D20", "alligator_crack"),
        ("Wall", "walls"),
        ("Riss", None),
        ("", None),
    ],
)
def test_meaning_of_a_label(label, expected):
    assert target_named(label) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [("JPEGImages", True), ("Ground Truth", True), ("val", True), ("Cracked", False), ("7", False)],
)
def test_structural_folders(name, expected):
    assert is_structural(name) is expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("a\\b.jpg", "a/b.jpg"), ("/a//./b", "a/b"), ("../../a", "a"), ("e\u0301", "\u00e9")],
)
def test_clean_path(path, expected):
    assert clean_path(path) == expected


@pytest.mark.parametrize(
    ("patterns", "path", "expected"),
    [
        ((), "a.jpg", False),
        (("*.JPG",), "x/a.jpg", True),
        (("drafts",), "drafts/x/a.jpg", True),
        (("drafts\\",), "drafts/a.jpg", True),
        (("drafts",), "drafts2/a.jpg", False),
        (("a [1].jpg",), "a [1].jpg", True),
    ],
)
def test_globs(patterns, path, expected):
    assert bool(globs(patterns).match(path)) is expected


@pytest.mark.parametrize(
    ("path", "expected"),
    [("a/._1.jpg", True), ("__MACOSX/1.jpg", True), ("~$a.xlsx", True), ("a.b/c~$.jpg", False)],
)
def test_junk(path, expected):
    assert is_junk(path) is expected
