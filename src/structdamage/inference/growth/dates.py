"""When inspection photos were taken, by their names or else by their cameras."""

import io
import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from PIL import ExifTags, Image

from structdamage.builders.files.photos import Photo
from structdamage.errors import BadInput, UserError

_YEAR = r"(?<!\d)(?P<year>(?:19|20)\d\d)"
_YEAR_FIRST = re.compile(_YEAR + r"[-_. ](?P<month>\d\d?)[-_. ](?P<day>\d\d?)(?!\d)")
_RUN_TOGETHER = re.compile(_YEAR + r"(?P<month>\d\d)(?P<day>\d\d)(?:\d{6})?(?!\d)")
_MONTH_ALONE = re.compile(_YEAR + r"[-_. ](?P<month>\d\d?)(?!\d)")
_DAY_FIRST = re.compile(r"(?<!\d)(?P<day>\d\d?)[-_. ](?P<month>\d\d?)[-_. ]" + _YEAR + r"(?!\d)")
_MONTH_FIRST = re.compile(r"(?<!\d)(?P<month>\d\d?)[-_. ](?P<day>\d\d?)[-_. ]" + _YEAR + r"(?!\d)")
_LEAST_SPAN = timedelta(hours=12)  # what is taken within less is one recording


def inspection_dates(photos: list[Photo]) -> list[datetime] | None:
    """None for the frames of one recording. A camera's numbers say nothing after months."""
    readings = _readings_of_names(photos)
    if len(readings) == 1 and len(set(readings[0])) == len(photos):
        return readings[0]
    by_camera = _spanning(map(_in_exif, photos))
    if by_camera:
        return by_camera
    if len(readings) > 1:
        raise UserError(
            f"The date in {photos[0].path} may start with its day or with its month. Put the year"
            " first in each name, as in 2026-03-01.jpg."
        )
    return readings[0] if readings else None


def _readings_of_names(photos: list[Photo]) -> list[list[datetime]]:
    """Each way in which all the names give a date."""

    def read(*patterns: re.Pattern[str]) -> list[datetime] | None:
        return _spanning(_in_name(photo, patterns) for photo in photos)

    year_first = read(_YEAR_FIRST, _RUN_TOGETHER)
    if year_first:
        return [year_first]
    day_first = read(_DAY_FIRST)
    month_first = read(_MONTH_FIRST)
    year_last = [dates for dates in (day_first, month_first) if dates and _days_differ(dates)]
    if year_last:
        return year_last[:1] if day_first == month_first else year_last
    months = read(_MONTH_ALONE)
    if months and _days_differ(months) and len({date.year for date in months}) > 1:
        return [months]
    return []


def _days_differ(dates: list[datetime]) -> bool:
    """A frame's number may look like a year, but then nothing else changes with it."""
    return len({(date.month, date.day) for date in dates}) > 1


def _spanning(found: Iterable[datetime | None]) -> list[datetime] | None:
    """None unless each photo has a date, and they are far enough apart."""
    dates = []
    for date in found:
        if date is None:
            return None
        dates.append(date)
    return dates if max(dates) - min(dates) > _LEAST_SPAN else None


def _in_name(photo: Photo, patterns: Iterable[re.Pattern[str]]) -> datetime | None:
    for pattern in patterns:
        match = pattern.search(photo.relative)
        if match:
            parts = {"day": "1"} | match.groupdict()
            with suppress(ValueError):
                return datetime(int(parts["year"]), int(parts["month"]), int(parts["day"]))
    return None


def _in_exif(photo: Photo) -> datetime | None:
    try:
        tags = Image.open(io.BytesIO(photo.file.read())).getexif().get_ifd(ExifTags.IFD.Exif)
        return datetime.strptime(tags[ExifTags.Base.DateTimeOriginal], "%Y:%m:%d %H:%M:%S")
    except (BadInput, OSError, KeyError, TypeError, ValueError, SyntaxError):
        return None
