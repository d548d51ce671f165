"""One folder of numbered frames, or one video, for each specimen, with masks for some frames."""

import re
from collections import defaultdict
from functools import partial

import simplejpeg

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Members, Spool
from structdamage.builders.inventory import (
    MASK_AFFIX,
    Files,
    Inventory,
    folder_of,
    name_of,
    stem_of,
)
from structdamage.builders.layout import VIDEO_SUFFIXES
from structdamage.builders.pages import split_pages
from structdamage.builders.readers.masks import mask_files, note_maker
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Broken, Note, Position, Sample
from structdamage.builders.vocabulary import MASK_FOLDERS, is_structural, split_of
from structdamage.dataset.content import part_of_file
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.imaging.video import Video, counting_place, frame_number, numbers_in

_MASK_FOLDER_SUFFIX = re.compile(f"[_ -](?:{'|'.join(MASK_FOLDERS)})$", re.IGNORECASE)


def claims(inventory: Inventory) -> Files:
    """Masks and videos. Frames that are files of their own are samples already."""
    return mask_files(inventory) | inventory.find(*VIDEO_SUFFIXES)


def read(inventory: Inventory, files: Files) -> None:
    videos = inventory.find(*VIDEO_SUFFIXES)
    masks = {path: ref for path, ref in files.items() if path not in videos}
    mask_notes = _take_masks(inventory, masks)
    _place_frames(inventory)
    for path in videos:
        try:
            _add_video(inventory, path)
        except BadInput as problem:
            inventory.skipped[path] = problem
    sequences = _frames_by_sequence(inventory)
    for frames in sequences.values():
        _advise_of_shared_numbers(inventory, frames)
    _attach_masks(inventory, mask_notes, sequences)


READER = Reader(name="sequences", claims=claims, read=read, is_detected=False)


def _take_masks(inventory: Inventory, masks: Files) -> list[Note]:
    if not masks:
        return []
    make_note = note_maker(inventory, masks)
    return [make_note(path, inventory.take(path)) for path in masks]


def _place_frames(inventory: Inventory) -> None:
    """Pages are frames as a video's are. Other pictures are numbered by their names."""
    source = inventory.source
    for page in split_pages(inventory):
        specimen = _specimen_of_recording(page.tiff_path)
        page.sample.position = _position(source, specimen, frame=page.frame)

    by_folder = defaultdict(list)
    for sample in inventory.samples.values():
        if not sample.position:
            by_folder[folder_of(sample.path)].append(sample)
    for folder, samples in by_folder.items():
        place = counting_place([stem_of(sample.path) for sample in samples])
        for sample in samples:
            number = frame_number(stem_of(sample.path), place)
            if number is not None:
                sample.position = _position(source, folder, frame=number)


class _Frames:
    """Those of one sequence, as a mask may name them."""

    def __init__(self) -> None:
        self.by_number: defaultdict[int | None, list[Sample]] = defaultdict(list)
        self._by_all_numbers: defaultdict[tuple[int, ...], list[Sample]] = defaultdict(list)
        self._numbers_in_a_name: set[int] = set()

    def add(self, sample: Sample, frame: int) -> None:
        self.by_number[frame].append(sample)
        is_own_file = not part_of_file(sample.path)
        numbers = numbers_in(stem_of(sample.path)) if is_own_file else (frame,)
        self._by_all_numbers[numbers].append(sample)
        self._numbers_in_a_name.add(len(numbers))

    def meant_by(self, mask_stem: str, place: int) -> list[Sample]:
        """`place` is that of the number that counts the masks."""
        numbers = numbers_in(mask_stem)
        if len(numbers) in self._numbers_in_a_name:
            # Named as the frames are, so the camera must agree too.
            frames = self._by_all_numbers.get(numbers, [])
        else:
            frames = self.by_number.get(frame_number(mask_stem, place), [])
        name = MASK_AFFIX.sub("", mask_stem).casefold()
        namesakes = [frame for frame in frames if stem_of(frame.path).casefold() == name]
        return namesakes or frames


def _frames_by_sequence(inventory: Inventory) -> defaultdict[str, _Frames]:
    sequences: defaultdict[str, _Frames] = defaultdict(_Frames)
    for sample in inventory.samples.values():
        if sample.position:
            sequences[sample.position.sequence].add(sample, sample.position.frame)
    return sequences


def _advise_of_shared_numbers(inventory: Inventory, frames: _Frames) -> None:
    for number, samples in frames.by_number.items():
        if len(samples) > 1:
            inventory.advice.append(
                f"{samples[0].path} and {samples[1].path} are both frame {number}. Give each"
                " camera a folder, and each frame a number of its own."
            )
            return


def _attach_masks(
    inventory: Inventory, notes: list[Note], sequences: defaultdict[str, _Frames]
) -> None:
    by_folder = defaultdict(list)
    for note in notes:
        by_folder[folder_of(note.name)].append(note)
    for folder, neighbours in by_folder.items():
        mask_sequence = _position(inventory.source, folder, frame=0).sequence
        frames = sequences[_MASK_FOLDER_SUFFIX.sub("", mask_sequence)]
        place = counting_place([stem_of(note.name) for note in neighbours])
        for note in neighbours:
            _attach_mask(inventory, note, frames.meant_by(stem_of(note.name), place))


def _attach_mask(inventory: Inventory, note: Note, frames: list[Sample]) -> None:
    if not frames:
        inventory.skipped[note.name] = BadInput("orphan-annotation", "its frame is missing")
    elif len(frames) > 1:
        detail = f"it could mean {frames[0].path} or {frames[1].path}; name it after one of them"
        note = Broken(note.name, code="ambiguous-annotation", detail=detail)
    for frame in frames:
        frame.notes.append(note)


def _position(
    source: Source, folder: str, *, frame: int, recorded_fps: float | None = None
) -> Position:
    names = [name for name in folder.split("/") if not is_structural(name)]
    fps = source.fps or recorded_fps  # high-speed cameras record a slow playback rate
    return Position(
        sequence="/".join(names) or source.name,
        frame=frame,
        time_s=frame / fps if fps else None,
        family=names[-2] if len(names) > 1 else None,
    )


def _add_video(inventory: Inventory, path: str) -> None:
    video = inventory.take(path)
    members = partial(_video_members, video, inventory.spool)
    frames = inventory.spool.unpack(video, members, is_archive=False)
    sha256 = frames.pop("sha256").text()
    fps = float(frames.pop("fps").text())
    if "shortfall" in frames:
        inventory.skipped[path] = BadInput("frames-missing", frames.pop("shortfall").text())
    specimen = _specimen_of_recording(path)
    for number, frame in frames.items():
        frame_path = f"{path}#frame={number}"
        inventory.samples[frame_path] = Sample(
            path=frame_path,
            image=frame,
            split=split_of(folder_of(path)),
            position=_position(inventory.source, specimen, frame=int(number), recorded_fps=fps),
            source_sha256=sha256,
            repairs=("video-frame-encoded",),
        )


def _specimen_of_recording(path: str) -> str:
    folder = folder_of(path)
    # A recording alone in a specimen's folder takes that folder's name.
    if stem_of(path).casefold() in ("video", name_of(folder).casefold()):
        return folder
    return path.rpartition(".")[0]


def _video_members(ref: FileRef, spool: Spool) -> Members:
    """Each frame under its number, and the facts that a later build would need the video for."""
    video = Video(spool.as_file(ref))
    yield "sha256", [ref.sha256().encode()]
    yield "fps", [str(video.fps or 0).encode()]
    for number, pixels in enumerate(video):
        yield str(number), [simplejpeg.encode_jpeg(pixels, quality=95)]
    if video.shortfall:
        yield "shortfall", [video.shortfall.detail.encode()]
