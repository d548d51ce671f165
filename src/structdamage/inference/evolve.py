"""Growth curves from the frames of one specimen."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import msgspec
import numpy as np

from structdamage.errors import UserError
from structdamage.inference.frames import Frame
from structdamage.inference.measure import Crack, measure
from structdamage.inference.tables import Table, write_table
from structdamage.metrics.plots import plot_curves
from structdamage.progress import track

CrackFinder = Callable[[np.ndarray], np.ndarray]  # from RGB pixels to a mask of 0 and 1
RegionXywh = tuple[int, int, int, int]

# Around what the first frame shows, since a specimen shifts under load
_NOTCH_MARGIN = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))


class NewCracks(NamedTuple):
    frame_number: int
    cracks: list[Crack]


class Growth(msgspec.Struct, kw_only=True):
    """What `evolve` returns."""

    out: str
    frames: Table
    unreadable: dict[str, str]


def follow_cracks(
    find_cracks: CrackFinder, frames: Iterable[Frame], roi: RegionXywh | None
) -> Iterator[NewCracks]:
    """In each frame, the cracks that the first does not already show."""
    first_shape = None
    may_be_new = None
    for frame in track(frames, "Following the crack"):
        first_shape = first_shape or frame.pixels.shape
        if frame.pixels.shape != first_shape:
            raise UserError(
                f"{frame.name} is not of the first frame's size."
                " Keep only one specimen's frames there."
            )
        cracks = find_cracks(_cropped(frame.pixels, roi))
        if may_be_new is None:
            may_be_new = 1 - cv2.dilate(cracks, _NOTCH_MARGIN)
        yield NewCracks(frame.number, list(measure(cracks & may_be_new)))


def growth_table(
    followed: Iterable[NewCracks], *, fps: float | None, mm_per_px: float | None
) -> Table:
    scale = mm_per_px or 1
    length_unit = "mm" if mm_per_px else "px"
    area_unit = "mm2" if mm_per_px else "px"
    table = []
    for number, cracks in followed:
        length_px = sum(crack.length_px for crack in cracks)
        area_px = sum(crack.area_px for crack in cracks)
        max_width_px = max((crack.max_width_px for crack in cracks), default=0)
        line: dict[str, float] = {"frame": number}
        if fps:
            line["time_s"] = number / fps
        line["cracks"] = len(cracks)
        line[f"length_{length_unit}"] = length_px * scale
        line[f"area_{area_unit}"] = area_px * scale**2
        line[f"max_width_{length_unit}"] = max_width_px * scale
        table.append(line)
    return table


def write_growth(table: Table, folder: Path) -> None:
    write_table(folder / "growth.csv", table)
    columns = {name: [line[name] for line in table] for name in table[0]}
    axis = "time_s" if "time_s" in columns else "frame"
    sizes = [name for name in columns if name not in ("frame", "time_s", "cracks")]
    plot_curves(
        x_name=axis,
        x=columns[axis],
        curves={name: columns[name] for name in sizes},
        path=folder / "growth.png",
    )


def _cropped(pixels: np.ndarray, roi: RegionXywh | None) -> np.ndarray:
    if roi is None:
        return pixels
    x, y, width, height = roi
    frame_height, frame_width = pixels.shape[:2]
    fits_across = 0 <= x < x + width <= frame_width
    fits_down = 0 <= y < y + height <= frame_height
    if not (fits_across and fits_down):
        raise UserError(
            f"--roi X Y WIDTH HEIGHT must lie within the frames, {frame_width}x{frame_height}."
        )
    return pixels[y : y + height, x : x + width]
