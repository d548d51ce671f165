"""One folder of numbered frames, or one video, for each specimen, with masks for some frames."""

import os
import re
from functools import partial

import simplejpeg

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Members, Spool
from structdamage.builders.inventory import Files, Inventory, folder_of, name_of, stem_of
from structdamage.builders.layout import VIDEO_SUFFIXES
from structdamage.builders.readers.masks import mask_files, note_maker
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Note, Position, Sample
from structdamage.builders.vocabulary import MASK_FOLDERS, is_structural, split_of
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.imaging.video import Video, frame_number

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
    _attach_masks(inventory, mask_notes)


READER = Reader(name="sequences", claims=claims, read=read, is_detected=False)


def _take_masks(inventory: Inventory, masks: Files) -> list[Note]:
    if not masks:
        return []
    make_note = note_maker(inventory, masks)
    return [make_note(path, inventory.take(path)) for path in masks]


def _place_frames(inventory: Inventory) -> None:
    for sample in inventory.samples.values():
        number = frame_number(stem_of(sample.path))
        if number is not None:
            sample.position = _position(inventory.source, folder_of(sample.path), frame=number)


def _attach_masks(inventory: Inventory, notes: list[Note]) -> None:
    frames: dict[tuple[str, int | None], Sample] = {}
    for sample in inventory.samples.values():
        if sample.position:
            frames[sample.position.sequence, sample.position.frame] = sample
    for note in notes:
        mask_sequence = _position(inventory.source, folder_of(note.name), frame=0).sequence
        sequence = _MASK_FOLDER_SUFFIX.sub("", mask_sequence)
        frame = frames.get((sequence, frame_number(stem_of(note.name))))
        if frame:
            frame.notes.append(note)
        else:
            inventory.skipped[note.name] = BadInput("orphan-annotation", "its frame is missing")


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
    specimen = _specimen_of_video(path)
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


def _specimen_of_video(path: str) -> str:
    folder = folder_of(path)
    # A video alone in a specimen's folder takes that folder's name.
    if stem_of(path).casefold() in ("video", name_of(folder).casefold()):
        return folder
    return path.rpartition(".")[0]


def _video_members(ref: FileRef, spool: Spool) -> Members:
    """Each frame under its number, and the facts that a later build would need the video for."""
    is_file_on_disk = (
        ref.zip_method is None
        and not ref.offset
        and os.path.getsize(ref.container) == ref.size_bytes
    )
    on_disk = ref if is_file_on_disk else spool.whole(ref)  # OpenCV reads only whole files
    video = Video(os.fsdecode(on_disk.container))
    yield "sha256", [ref.sha256().encode()]
    yield "fps", [str(video.fps or 0).encode()]
    for number, pixels in enumerate(video):
        yield str(number), [simplejpeg.encode_jpeg(pixels, quality=95)]
