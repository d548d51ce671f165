"""A TIFF of several pages is as many pictures, named `#frame=0`, `#frame=1` and so on."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from structdamage.builders.files.reference import STORED, FileRef, Window
from structdamage.builders.files.spool import Members, Spool
from structdamage.builders.inventory import Inventory
from structdamage.builders.readers.mask_pixels import MaskFile
from structdamage.builders.sample import Note, Sample, Tags
from structdamage.errors import BadInput
from structdamage.imaging.decode import open_tiff_pages, tiff_pages
from structdamage.imaging.encode import encode_page

_TIFF_SUFFIXES = (".tif", ".tiff")
_FACTS = "facts"  # their name in the spool


class _Facts(msgspec.Struct):
    """What a later build would otherwise need the TIFF for."""

    sha256: str
    reduced: list[int] = []  # the frames that lost bits
    faults: dict[int, tuple[str, str]] = {}  # a code and its detail, by frame


class _Pages(NamedTuple):
    files: dict[int, FileRef]  # by frame
    facts: _Facts

    @property
    def total(self) -> int:
        return len(self.files) + len(self.facts.faults)


class Page(NamedTuple):
    tiff_path: str
    frame: int
    sample: Sample


def split_pages(inventory: Inventory) -> list[Page]:
    """Replace the sample of each such TIFF by one for each page, and return those."""
    added: list[Page] = []
    for path in [path for path in inventory.samples if path.lower().endswith(_TIFF_SUFFIXES)]:
        whole = inventory.samples[path]
        try:
            pages = _pages_of(whole.image, inventory.spool)
        except BadInput:
            continue  # the scan reads it as one picture, and reports what that leaves out
        if pages:
            inventory.take(path)
            added += _add_pages(inventory, whole, pages)
    return added


def _add_pages(inventory: Inventory, whole: Sample, pages: _Pages) -> Iterator[Page]:
    notes = [_by_frame(note, pages.total, inventory.spool) for note in whole.notes]
    for frame, fault in pages.facts.faults.items():
        inventory.skipped[f"{whole.path}#frame={frame}"] = BadInput(*fault)
    for frame, file in pages.files.items():
        sample = msgspec.structs.replace(
            whole,
            path=f"{whole.path}#frame={frame}",
            image=file,
            notes=[by_frame[frame] for by_frame in notes if frame in by_frame],
            source_sha256=pages.facts.sha256,
            repairs=("page-extracted",),
        )
        if frame in pages.facts.reduced:
            sample.repairs += ("reduced-to-8-bits",)
        inventory.samples[sample.path] = sample
        yield Page(whole.path, frame, sample)


def _by_frame(note: Note, frame_count: int, spool: Spool) -> dict[int, Note]:
    """A class is the whole file's. A drawing is of the page that tools show, the first."""
    if isinstance(note, Tags):
        return dict.fromkeys(range(frame_count), note)
    if isinstance(note, MaskFile):
        try:
            masks = _pages_of(note.file, spool)
        except BadInput:
            masks = None  # reported when the first page is scanned
        if masks and len(masks.files) == masks.total == frame_count:
            replace = msgspec.structs.replace
            return {frame: replace(note, file=file) for frame, file in masks.files.items()}
    return {0: note}


def _pages_of(tiff: FileRef, spool: Spool) -> _Pages | None:
    """None unless it has several."""
    can_seek = tiff.zip_method in (None, STORED)
    with io.BufferedReader(Window(tiff)) if can_seek else io.BytesIO(tiff.read()) as file:
        numbers = tiff_pages(file)
    if len(numbers) < 2:
        return None
    members = spool.unpack(tiff, lambda: _page_members(tiff, numbers), settings="pages")
    facts = msgspec.msgpack.decode(members.pop(_FACTS).read(), type=_Facts)
    return _Pages({int(frame): file for frame, file in members.items()}, facts)


def _page_members(tiff: FileRef, numbers: list[int]) -> Members:
    facts = _Facts(sha256=tiff.sha256())
    for frame, page in enumerate(open_tiff_pages(tiff.read(), numbers)):
        if isinstance(page, BadInput):
            facts.faults[frame] = (page.code, page.detail)
            continue
        if page.is_deep_colour:
            facts.reduced.append(frame)
        yield str(frame), [encode_page(page.image)]
    yield _FACTS, [msgspec.msgpack.encode(facts)]
