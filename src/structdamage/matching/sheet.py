"""A contact sheet of what `dedup` found, for a person to check."""

from pathlib import Path

from structdamage.builders.files.photos import Photo
from structdamage.dataset.reader import Dataset
from structdamage.imaging.overlay import contact_sheet, preview

_ROWS = 40
_COLUMNS = 6
_SIDE_PX = 200


def draw_sheet(
    sets: list[list[str]], photos: list[Photo], dataset: Dataset | None, path: Path
) -> None:
    """A row for each of an even sample of the sets, which name photos or the dataset's rows."""
    step = len(sets) // _ROWS + 1
    shown = [names[:_COLUMNS] for names in sets[::step]]
    wanted = {name for names in shown for name in names}

    previews = {}
    for photo in photos:
        if photo.path in wanted:
            previews[photo.path] = preview(photo.file.read(), _SIDE_PX)
    if dataset:
        for row in dataset.rows_with_ids(wanted, "image"):
            previews[row["id"]] = preview(row["image"]["bytes"], _SIDE_PX)

    rows = [[(previews[name], name) for name in names] for names in shown]
    path.parent.mkdir(parents=True, exist_ok=True)
    contact_sheet(rows, _SIDE_PX).save(path)
