"""The table of a crack's growth, its onset and its plot."""

from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from structdamage.inference.growth.following import ONSET_LENGTH_PX, ONSET_OPENING_PX, Followed
from structdamage.inference.measure import measure
from structdamage.inference.tables import Table, write_table
from structdamage.metrics.plots import plot_curves


class Growth(msgspec.Struct, kw_only=True):
    """What `evolve` returns, and writes as growth.json."""

    out: str
    frames: Table  # those that were used
    onset_frame: int | None  # None if nothing grew or opened
    start_frames: list[int]  # from which the starting state was taken
    set_aside: dict[str, str]  # why, by name
    unreadable: dict[str, str]


class _Sizes(NamedTuple):
    """In pixels."""

    pieces: int
    length: float
    area: int
    max_width: float

    @property
    def mean_width(self) -> float:
        return self.area / self.length if self.length else 0


class Curves:
    def __init__(self, *, fps: float | None, mm_per_px: float | None) -> None:
        self._fps = fps
        self._scale = mm_per_px or 1
        self._length_unit = "mm" if mm_per_px else "px"
        self._area_unit = "mm2" if mm_per_px else "px"
        self._lines: Table = []
        self._has_grown: list[bool] = []
        self.start_frames: list[int] = []

    def add(self, followed: Followed) -> None:
        frame = followed.view.frame
        line: dict[str, Any] = {"frame": frame.number}
        if self._fps:
            line["time_s"] = frame.number / self._fps
        if frame.taken:
            line["date"] = frame.taken.isoformat(sep=" ")
            line["days"] = frame.days
        new = _sizes(followed.new)
        line["cracks"] = new.pieces
        line |= self._columns("", new)
        line |= self._columns("total_", _sizes(followed.cracks))
        line[f"opening_{self._length_unit}"] = followed.opening_px * self._scale
        line["in_view"] = float(followed.view.is_seen.mean())
        if followed.view.label is not None:
            line |= self._columns("labelled_", _sizes(followed.view.label))
        self._lines.append(line)
        self._has_grown.append(
            new.length >= ONSET_LENGTH_PX or followed.opening_px >= ONSET_OPENING_PX
        )
        if followed.is_of_the_start:
            self.start_frames.append(frame.number)

    def table(self) -> Table:
        """A frame without a label has None where others have theirs."""
        columns = dict.fromkeys(column for line in self._lines for column in line)
        return [columns | line for line in self._lines]

    def onset_frame(self) -> int | None:
        """The first with a change that the next frame shows too: a fly or a hair is gone by then."""
        for line, now, later in zip(self._lines, self._has_grown, [*self._has_grown[1:], True]):
            if now and later:
                return line["frame"]
        return None

    def write(self, folder: Path) -> None:
        table = self.table()
        write_table(folder / "growth.csv", table)
        columns = {name: [line[name] for line in table] for name in table[0]}
        axis = next(name for name in ("days", "time_s", "frame") if name in columns)
        length = self._length_unit
        panels = {}
        for size in (f"length_{length}", f"area_{self._area_unit}", f"mean_width_{length}"):
            curves = {"total": f"total_{size}", "new": size, "labelled": f"labelled_{size}"}
            panels[size] = {name: columns[key] for name, key in curves.items() if key in columns}
        panels[f"opening_{length}"] = {"widest": columns[f"opening_{length}"]}
        onset = self.onset_frame()
        marked = None if onset is None else columns[axis][columns["frame"].index(onset)]
        plot_curves(
            x_name=axis, x=columns[axis], panels=panels, onset=marked, path=folder / "growth.png"
        )

    def _columns(self, prefix: str, sizes: _Sizes) -> dict[str, float]:
        return {
            f"{prefix}length_{self._length_unit}": sizes.length * self._scale,
            f"{prefix}area_{self._area_unit}": sizes.area * self._scale**2,
            f"{prefix}max_width_{self._length_unit}": sizes.max_width * self._scale,
            f"{prefix}mean_width_{self._length_unit}": sizes.mean_width * self._scale,
        }


def _sizes(mask: np.ndarray) -> _Sizes:
    cracks = list(measure(mask))
    return _Sizes(
        pieces=len(cracks),
        length=sum(crack.length_px for crack in cracks),
        area=sum(crack.area_px for crack in cracks),
        max_width=max((crack.max_width_px for crack in cracks), default=0),
    )
