"""Tell, in each frame, the cracks that are new from those that were there at the start."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from structdamage.errors import UserError
from structdamage.inference.cracks import join_fragments
from structdamage.inference.growth import darkness
from structdamage.inference.growth.alignment import Aligner, in_view, largest_move_px, warped
from structdamage.inference.growth.frames import Frame
from structdamage.inference.growth.screening import screened
from structdamage.progress import track

RegionXywh = tuple[int, int, int, int]
# From this much on, a change is more than the wavering of a mask.
ONSET_LENGTH_PX = 15
ONSET_OPENING_PX = 1
_START_FRAMES = 5  # at most
_START_MARGIN_PX = 3  # around its cracks, since a specimen deforms under load
_WIDENING_PX = 30  # how far from them a crack's own pixels are looked for
_LEAST_IN_VIEW = 0.3
_UNMOVED_PX = 0.3  # resampling would only blur such a frame
_UNALIGNED = "it cannot be aligned with {}; it shows another place, or from too different a view"


class CrackMasks(NamedTuple):
    """Of 0 and 1."""

    sure: np.ndarray
    with_specks: np.ndarray  # a crack starts as one


CrackFinder = Callable[[np.ndarray], CrackMasks]  # from RGB pixels


class View(NamedTuple):
    """A frame, laid over the first that could be used."""

    frame: Frame
    pixels: np.ndarray
    is_seen: np.ndarray
    label: np.ndarray | None


class Followed(NamedTuple):
    view: View
    cracks: np.ndarray  # all, as a mask of 0 and 1
    new: np.ndarray
    opening_px: float
    is_of_the_start: bool


def aligned(
    frames: Iterable[Frame], roi: RegionXywh | None, set_aside: dict[str, str]
) -> Iterator[View]:
    """Frames that cannot be used go to `set_aside`, with the reason."""
    aligner = None
    for frame, fault in screened(track(frames, "Following the cracks")):
        if fault:
            set_aside[frame.name] = fault
            continue
        grey = cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2GRAY)
        matrix: np.ndarray | None = np.eye(3)
        if aligner is None:
            aligner = Aligner(grey)
            first_name = frame.name
            x, y, width, height = _region(frame.pixels, roi)
        else:
            matrix = aligner.align(grey)
        view = None if matrix is None else _view(frame, matrix, (x, y, width, height))
        if view is None or view.is_seen.mean() < _LEAST_IN_VIEW:
            set_aside[frame.name] = _UNALIGNED.format(first_name)
        else:
            yield view


def follow_cracks(find_cracks: CrackFinder, views: Iterable[View]) -> Iterator[Followed]:
    """The start is the first frames, up to five, for as long as they show no change."""
    start = None
    for view in views:
        masks = find_cracks(view.pixels)
        masks = CrackMasks(*(mask & view.is_seen for mask in masks))
        grey = cv2.cvtColor(view.pixels, cv2.COLOR_RGB2GRAY).astype(np.float32)
        if start is None:
            start = _Start(grey, masks)
            last = Followed(view, masks.sure, np.zeros_like(masks.sure), 0, is_of_the_start=True)
        else:
            last = start.compare(view, grey, masks, last=last)
            if last.is_of_the_start:
                start.add(grey, masks, is_seen=view.is_seen)
        yield last


class _Start:
    def __init__(self, grey: np.ndarray, masks: CrackMasks) -> None:
        self._grey = grey
        self._count = 1
        self._cracks = masks.sure
        self._gauge = darkness.Gauge(self._cracks)

    def add(self, grey: np.ndarray, masks: CrackMasks, *, is_seen: np.ndarray) -> None:
        """Noise averages out, and a faint crack that only some frames show is known."""
        self._count += 1
        exposed_alike = grey * self._grey[is_seen].mean() / max(grey[is_seen].mean(), 1)
        self._grey += is_seen * (exposed_alike - self._grey) / self._count
        self._cracks = self._cracks | masks.sure
        self._gauge = darkness.Gauge(self._cracks)

    def compare(
        self, view: View, grey: np.ndarray, masks: CrackMasks, *, last: Followed
    ) -> Followed:
        pair = darkness.darkness_pair(self._grey, grey, cracks=self._cracks | masks.with_specks)
        new = darkness.has_changed(pair, self._beyond_the_start(masks.with_specks))
        new = _without_specks(new)
        widened = masks.sure & (1 - new) & darkness.grown(self._cracks, _WIDENING_PX)
        opening_px = self._gauge.opening_px(
            pair, old_cracks=self._cracks | widened, is_seen=view.is_seen
        )
        if opening_px >= ONSET_OPENING_PX:
            reach_px = math.ceil(opening_px) + _START_MARGIN_PX
            new = _without_specks(darkness.without_moved(pair, new, reach_px=reach_px))
        # What has drifted out of view stays as it was last seen.
        new = np.where(view.is_seen, new, last.new)
        cracks = np.where(view.is_seen, masks.sure | new, last.cracks)
        is_unchanged = not new.any() and opening_px < ONSET_OPENING_PX / 2
        is_of_the_start = last.is_of_the_start and is_unchanged and self._count < _START_FRAMES
        return Followed(view, cracks, new, opening_px, is_of_the_start)

    def _beyond_the_start(self, mask: np.ndarray) -> np.ndarray:
        """A pixel belongs to the nearest middle of a crack. One that only widened has an old middle."""
        depth = _distance_to(mask == 0)
        is_middle = (depth >= cv2.dilate(depth, np.ones((3, 3), np.uint8)) - 0.5) & (mask > 0)
        to_start = _distance_to(self._cracks > 0)
        is_old = to_start <= depth + _START_MARGIN_PX
        is_nearer_new = _distance_to(is_middle & ~is_old) < _distance_to(is_middle & is_old)
        return mask & is_nearer_new


def _distance_to(is_target: np.ndarray) -> np.ndarray:
    return cv2.distanceTransform((~is_target).view(np.uint8), cv2.DIST_L2, maskSize=5)


def _without_specks(mask: np.ndarray) -> np.ndarray:
    kept = np.zeros_like(mask)
    for places in join_fragments(mask):
        rows, columns = np.divmod(places, mask.shape[1])
        if np.hypot(np.ptp(rows), np.ptp(columns)) >= ONSET_LENGTH_PX:
            kept.flat[places] = 1
    return kept


def _view(frame: Frame, matrix: np.ndarray, region: RegionXywh) -> View:
    x, y, width, height = region
    if largest_move_px(matrix, frame.pixels.shape[1::-1]) < _UNMOVED_PX:
        matrix = np.eye(3)
    matrix = np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ matrix
    size_wh = (width, height)
    label = frame.label
    if label is not None:
        label = cv2.warpPerspective(label, matrix, size_wh, flags=cv2.INTER_NEAREST)
    return View(
        frame=frame,
        pixels=warped(frame.pixels, matrix, size_wh),
        is_seen=in_view(frame.pixels.shape, matrix, size_wh),
        label=label,
    )


def _region(pixels: np.ndarray, roi: RegionXywh | None) -> RegionXywh:
    frame_height, frame_width = pixels.shape[:2]
    x, y, width, height = roi or (0, 0, frame_width, frame_height)
    fits_across = 0 <= x < x + width <= frame_width
    fits_down = 0 <= y < y + height <= frame_height
    if not (fits_across and fits_down):
        raise UserError(
            f"--roi X Y WIDTH HEIGHT must lie within the frames, {frame_width}x{frame_height}."
        )
    return x, y, width, height
