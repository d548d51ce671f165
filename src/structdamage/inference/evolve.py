"""Growth curves from the frames of one specimen."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import msgspec
import numpy as np

from structdamage.builders.files.photos import find_photos
from structdamage.builders.files.walk import is_image
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_rgb
from structdamage.imaging.video import Video, frame_number
from structdamage.inference.measure import measure
from structdamage.inference.predict import (
    Row,
    crack_pixels,
    require_positive,
    taxonomy_ids,
    write_table,
)
from structdamage.metrics.plots import plot_curves
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.network import Predictor
from structdamage.progress import track
from structdamage.storage import Location, whole_folder

_NOTCH_MARGIN = cv2.getStructuringElement(
    cv2.MORPH_ELLIPSE, (11, 11)
)  # a specimen shifts under load


class Growth(msgspec.Struct):
    out: str
    frames: list[Row]
    unreadable: dict[str, str]


def evolve(
    model: Location,
    frames: Location,
    *,
    out: Location,
    fps: float | None = None,
    mm_per_px: float | None = None,
    roi: tuple[int, int, int, int] | None = None,
) -> Growth:
    """Measures what the first frame does not already show. `roi` is x, y, width, height."""
    require_positive(fps=fps, mm_per_px=mm_per_px)
    checkpoint, growth = Checkpoint(model), Growth(str(out), [], {})
    ids = taxonomy_ids(checkpoint.info.classes) if checkpoint.info.task == "segment" else None
    if ids is None or not crack_pixels(ids).any():
        raise UserError(
            f"{model} does not segment cracks. Train one with `structdamage train segment`."
        )
    pictures, recorded_fps = _frames(Path(frames), growth.unreadable)
    fps, unit, scale = fps or recorded_fps, "mm" if mm_per_px else "px", mm_per_px or 1
    with whole_folder(Path(out)) as folder:
        predictor, is_new, shape = Predictor.of(checkpoint), None, None
        for number, name, pixels in track(pictures, "Following the crack"):
            if pixels.shape != (shape := shape or pixels.shape):
                raise UserError(
                    f"{name} is not of the first frame's size. Keep only one specimen's frames there."
                )
            cracks = crack_pixels(ids[predictor.segment(_cropped(pixels, roi))])
            if is_new is None:
                is_new = 1 - cv2.dilate(cracks, _NOTCH_MARGIN)
            found = list(measure(cracks & is_new))
            growth.frames.append(
                {"frame": number, **({"time_s": number / fps} if fps else {}), "cracks": len(found)}
                | {f"length_{unit}": sum(crack.length for crack in found) * scale}
                | {
                    f"area_{unit}{'2' * bool(mm_per_px)}": sum(crack.area for crack in found)
                    * scale**2
                }
                | {
                    f"max_width_{unit}": max((crack.max_width for crack in found), default=0)
                    * scale
                }
            )
        if not growth.frames:
            raise UserError(f"No frame of {frames} can be read.")
        write_table(folder / "growth.csv", growth.frames)
        columns = {key: [row[key] for row in growth.frames] for key in growth.frames[0]}
        axis = "time_s" if fps else "frame"
        plot_curves(axis, columns[axis], dict(list(columns.items())[-3:]), folder / "growth.png")
    return growth


def _cropped(pixels: np.ndarray, roi: tuple[int, int, int, int] | None) -> np.ndarray:
    if roi is None:
        return pixels
    x, y, width, height = roi
    if (
        min(x, y) < 0
        or min(width, height) < 1
        or x + width > pixels.shape[1]
        or y + height > pixels.shape[0]
    ):
        raise UserError(
            f"--roi X Y WIDTH HEIGHT must lie within the frames, {pixels.shape[1]}x{pixels.shape[0]}."
        )
    return pixels[y : y + height, x : x + width]


def _frames(
    path: Path, unreadable: dict[str, str]
) -> tuple[Iterator[tuple[int, str, np.ndarray]], float | None]:
    """Number, name and pixels of each frame in order, and a video's own rate."""
    if path.is_file() and not is_image(path.name):
        try:
            video = Video(str(path))
        except BadInput as problem:
            raise UserError(f"{path}: {problem.detail}.") from problem
        return (
            (number, f"Frame {number}", pixels) for number, pixels in enumerate(video)
        ), video.fps
    numbered = {}
    for photo in find_photos(path)[0]:
        if (number := frame_number(Path(photo.path).stem)) is None or number in numbered:
            raise UserError(
                f"{photo.path} needs a frame number of its own in its name, as in 0007.png."
            )
        numbered[number] = photo

    def decoded() -> Iterator[tuple[int, str, np.ndarray]]:
        for number, photo in sorted(numbered.items()):
            try:
                yield number, photo.path, decode_rgb(photo.file.read())
            except BadInput as problem:
                unreadable[photo.path] = str(problem)

    return decoded(), None
