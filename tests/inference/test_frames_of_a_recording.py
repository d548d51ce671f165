"""Which file is which frame."""

from helpers import photo, write

from structdamage.inference.growth.frames import open_recording


def test_the_number_that_tells_the_names_apart_counts_the_frames(tmp_path):
    write(tmp_path, {f"00{number}_cam2.jpg": photo(number) for number in (3, 1, 2)})
    assert [frame.number for frame in open_recording(tmp_path).frames] == [1, 2, 3]
