"""The frames of one specimen, from a video or from a folder of numbered or dated pictures."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structdamage.builders.files.photos import Photo, find_photos
from structdamage.builders.files.walk import is_image
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.video import Video, counting_place, frame_number, numbers_in
from structdamage.inference.growth.dates import inspection_dates

# By the real path of each picture that is no mask: what reads its labelled cracks, if it has any
FrameLabels = dict[str, Callable[[], np.ndarray | None]]


class Frame(NamedTuple):
    number: int
    name: str  # for messages
    pixels: np.ndarray
    label: np.ndarray | None = None  # its cracks, as a mask of 0 and 1
    taken: datetime | None = None  # of an inspection photo
    days: float | None = None  # since the first of those


class Recording(NamedTuple):
    frames: Iterator[Frame]  # in order, decoded as they are asked for
    fps: float | None  # a video's own rate
    unreadable: dict[str, str]  # why, by path; complete once `frames` is exhausted


def open_recording(path: Path, labels: FrameLabels | None = None) -> Recording:
    if path.is_file() and not is_image(path.name):
        return _from_video(path)
    return _from_pictures(path, labels or {})


def _from_video(path: Path) -> Recording:
    try:
        video = Video(str(path))
    except BadInput as problem:
        raise UserError(f"{path}: {problem.detail}.") from problem
    unreadable: dict[str, str] = {}

    def decoded() -> Iterator[Frame]:
        for number, pixels in enumerate(video):
            yield Frame(number, f"Frame {number}", pixels)
        if video.shortfall:
            unreadable[str(path)] = str(video.shortfall)

    return Recording(decoded(), fps=video.fps, unreadable=unreadable)


def _from_pictures(path: Path, labels: FrameLabels) -> Recording:
    photos, unreadable = find_photos(path, keep_links=True)
    photos = [photo for photo in photos if _real_path(photo) in labels] or photos
    dates = inspection_dates(photos)
    if dates:
        dated = sorted(zip(dates, photos), key=lambda each: (each[0], numbers_in(each[1].relative)))
        dates = [date for date, _ in dated]
        by_number = dict(enumerate(photo for _, photo in dated))
    else:
        by_number = _numbered(photos)

    def decoded() -> Iterator[Frame]:
        for number, photo in sorted(by_number.items()):
            try:
                pixels = decode_rgb(photo.file.read())
            except BadInput as problem:
                unreadable[photo.path] = str(problem)
                continue
            read_label = labels.get(_real_path(photo))
            yield Frame(
                number=number,
                name=photo.path,
                pixels=pixels,
                label=read_label() if read_label else None,
                taken=dates[number] if dates else None,
                days=(dates[number] - dates[0]) / timedelta(days=1) if dates else None,
            )

    return Recording(decoded(), fps=None, unreadable=unreadable)


def _numbered(photos: list[Photo]) -> dict[int, Photo]:
    place = counting_place([Path(photo.path).stem for photo in photos])
    by_number: dict[int, Photo] = {}
    for photo in photos:
        number = frame_number(Path(photo.path).stem, place)
        if number is None or number in by_number:
            raise UserError(
                f"{photo.path} needs a frame number or a date of its own in its name, as in"
                " 0007.png or 2026-03-01.jpg."
            )
        by_number[number] = photo
    return by_number


def _real_path(photo: Photo) -> str:
    return os.fsdecode(photo.file.container)
