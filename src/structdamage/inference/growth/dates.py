"""When inspection photos were taken, by their names or else by their cameras."""

import io
import re
from datetime import datetime, timedelta

from PIL import ExifTags, Image

from structdamage.builders.files.photos import Photo
from structdamage.errors import BadInput

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_.]?)([01]\d)\2([0-3]\d)(?!\d)")
_LEAST_SPAN = timedelta(hours=12)  # what is taken within less is one recording


def inspection_dates(photos: list[Photo]) -> list[datetime] | None:
    """None unless each has a date of its own. A camera's numbers say nothing after months."""
    for find in (_in_name, _in_exif):
        dates = []
        for photo in photos:
            date = find(photo)
            if date is None:
                break
            dates.append(date)
        if len(set(dates)) == len(photos) and max(dates) - min(dates) > _LEAST_SPAN:
            return dates
    return None


def _in_name(photo: Photo) -> datetime | None:
    match = _DATE.search(photo.relative)
    if not match:
        return None
    year, _, month, day = match.groups()
    try:
        return datetime(int(year), int(month), int(day))
    except ValueError:
        return None


def _in_exif(photo: Photo) -> datetime | None:
    try:
        tags = Image.open(io.BytesIO(photo.file.read())).getexif().get_ifd(ExifTags.IFD.Exif)
        return datetime.strptime(tags[ExifTags.Base.DateTimeOriginal], "%Y:%m:%d %H:%M:%S")
    except (BadInput, OSError, KeyError, TypeError, ValueError, SyntaxError):
        return None
