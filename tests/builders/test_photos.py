"""The photos that a command line names, where links give one file several names."""

import pytest
from helpers import photo, write

from structdamage import dedup
from structdamage.builders.files.photos import find_photos


@pytest.fixture
def folder(tmp_path):
    """One file under four names, of which the real one does not come first."""
    write(tmp_path, {"photos/real.jpg": photo(1)})
    (tmp_path / "a-link.jpg").symlink_to("photos/real.jpg")
    (tmp_path / "album").symlink_to("photos")
    (tmp_path / "z-hard.jpg").hardlink_to(tmp_path / "photos/real.jpg")
    return tmp_path


def test_no_file_is_its_own_copy(folder):
    result = dedup(folder, trace=False, workers=1)
    assert result.duplicates == []
    assert result.images == 1


def test_a_true_copy_is_listed_beside_the_real_name(folder):
    write(folder, {"copy.jpg": photo(1)})
    (paths,) = dedup(folder, trace=False, workers=1).duplicates
    assert sorted(paths) == [str(folder / "copy.jpg"), str(folder / "photos/real.jpg")]


def test_a_link_that_is_named_beside_its_file(folder):
    (found,) = find_photos([folder / "a-link.jpg", folder / "photos"]).photos
    assert found.path == str(folder / "photos/real.jpg")


def test_each_name_can_be_kept(folder):
    photos = find_photos([folder, folder], keep_links=True).photos
    names = ["a-link.jpg", "album/real.jpg", "photos/real.jpg", "z-hard.jpg"]
    assert [found.relative for found in photos] == names
