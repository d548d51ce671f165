"""The frames of one specimen, from a video or from a folder of numbered pictures."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from structdamage.builders.files.photos import Photo, find_photos
from structdamage.builders.files.walk import is_image
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.video import Video, counting_place, frame_number


class Frame(NamedTuple):
    number: int
    name: str  # for messages
    pixels: np.ndarray


class Recording(NamedTuple):
    frames: Iterator[Frame]  # in order, decoded as they are asked for
    fps: float | None  # a video's own rate
    unreadable: dict[str, str]  # why, by path; complete once `frames` is exhausted


def open_recording(path: Path) -> Recording:
    if path.is_file() and not is_image(path.name):
        return _from_video(path)
    return _from_pictures(path)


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


def _from_pictures(path: Path) -> Recording:
    photos, unreadable = find_photos(path, keep_links=True)
    place = counting_place([Path(photo.path).stem for photo in photos])
    by_number: dict[int, Photo] = {}
    for photo in photos:
        number = frame_number(Path(photo.path).stem, place)
        if number is None or number in by_number:
            raise UserError(
                f"{photo.path} needs a frame number of its own in its name, as in 0007.png."
            )
        by_number[number] = photo

    def decoded() -> Iterator[Frame]:
        for number, photo in sorted(by_number.items()):
            try:
                yield Frame(number, photo.path, decode_rgb(photo.file.read()))
            except BadInput as problem:
                unreadable[photo.path] = str(problem)

    return Recording(decoded(), fps=None, unreadable=unreadable)
