"""Which file is which frame."""

from pathlib import Path

import pytest
from helpers import photo, write

from structdamage import UserError
from structdamage.inference.growth.frames import open_recording


def test_the_number_that_tells_the_names_apart_counts_the_frames(tmp_path):
    write(tmp_path, {f"00{number}_cam2.jpg": photo(number) for number in (3, 1, 2)})
    assert [frame.number for frame in open_recording(tmp_path).frames] == [1, 2, 3]


@pytest.mark.parametrize(
    ("names", "days"),
    [
        (["2026-11-20", "2027-1-5"], [0, 46]),
        (["IMG_20261120_101500", "20270105083000"], [0, 46]),
        (["pier 3 20.11.2026", "pier 3 05.01.2027"], [0, 46]),
        (["11-20-2026", "1-5-2027"], [0, 46]),
        (["2026-11", "2027-01"], [0, 61]),
        (["2026-11-20_9", "2026-11-20_10", "2027-01-05_2"], [0, 0, 46]),
        (["beam_2019_01", "beam_2019_02"], [None, None]),
        (["1999_1", "2000_1"], [None, None]),
        (["3_1_1999", "3_1_2000"], [None, None]),
    ],
)
def test_dates_as_people_write_them_give_the_order(tmp_path, names, days):
    write(tmp_path, {f"{name}.jpg": photo(seed) for seed, name in enumerate(names)})
    frames = list(open_recording(tmp_path).frames)
    assert [Path(frame.name).stem for frame in frames] == names
    assert [frame.days for frame in frames] == days


def test_dates_that_may_start_with_the_day_or_the_month_are_refused(tmp_path):
    write(tmp_path, {"01.03.2026.jpg": photo(1), "02.01.2026.jpg": photo(2)})
    with pytest.raises(UserError, match="Put the year first"):
        open_recording(tmp_path)
