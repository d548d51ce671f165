"""One folder of numbered frames, or one video, for each specimen, with masks for some frames."""

import os
import re
from functools import partial

import simplejpeg

from structdamage.builders.files.reference import FileRef
from structdamage.builders.files.spool import Members
from structdamage.builders.inventory import Inventory, folder_of, stem_of
from structdamage.builders.layout import VIDEO_SUFFIXES
from structdamage.builders.readers.masks import mask_files, note_maker
from structdamage.builders.sample import Position, Sample
from structdamage.builders.vocabulary import MASK_FOLDERS, is_structural, split_of
from structdamage.errors import BadInput
from structdamage.imaging.video import Video, frame_number

_MASK_FOLDER_SUFFIX = re.compile(f"[_ -](?:{'|'.join(MASK_FOLDERS)})$", re.IGNORECASE)


def read(inventory: Inventory) -> None:
    masks = mask_files(inventory)
    note = note_maker(inventory, masks) if masks else None
    for path in masks:
        inventory.take(path)
    for sample in inventory.samples.values():
        if (number := frame_number(stem_of(sample.path))) is not None:
            sample.position = _position(folder_of(sample.path), number, inventory, None)
    for path in inventory.find(*VIDEO_SUFFIXES):
        try:
            _add_video(inventory, path, inventory.take(path))
        except BadInput as problem:
            inventory.skipped[path] = problem
    frames = {
        (s.position.sequence, s.position.frame): s for s in inventory.samples.values() if s.position
    }
    for path, ref in masks.items():
        specimen = _position(folder_of(path), 0, inventory, None).sequence
        key = _MASK_FOLDER_SUFFIX.sub("", specimen), frame_number(stem_of(path))
        if note and key in frames:
            frames[key].notes.append(note(path, ref))
        else:
            inventory.skipped[path] = BadInput("orphan-annotation", "its frame is missing")


def _position(
    folder: str, frame: int, inventory: Inventory, recorded_fps: float | None
) -> Position:
    names = [name for name in folder.split("/") if not is_structural(name)]
    fps = inventory.source.fps or recorded_fps  # high-speed cameras record a slow playback rate
    family = names[-2] if len(names) > 1 else None
    return Position(
        "/".join(names) or inventory.source.name, frame, frame / fps if fps else None, family
    )


def _add_video(inventory: Inventory, path: str, ref: FileRef) -> None:
    frames = inventory.spool.unpack(ref, partial(_encoded_frames, inventory, ref), is_archive=False)
    sha256, fps = frames.pop("sha256").text(), float(frames.pop("fps").text())
    specimen = path.rpartition(".")[0]
    # A video alone in a specimen's folder takes that folder's name.
    if stem_of(path).casefold() in ("video", folder_of(path).rpartition("/")[2].casefold()):
        specimen = folder_of(path)
    for number, frame in frames.items():
        inventory.samples[f"{path}#frame={number}"] = Sample(
            f"{path}#frame={number}",
            frame,
            split_of(folder_of(path)),
            position=_position(specimen, int(number), inventory, fps),
            source_sha256=sha256,
            repairs=("video-frame-encoded",),
        )


def _encoded_frames(inventory: Inventory, ref: FileRef) -> Members:
    is_file = (
        ref.zip_method is None
        and not ref.offset
        and os.path.getsize(ref.container) == ref.size_bytes
    )
    whole = ref if is_file else inventory.spool.whole(ref)
    video = Video(os.fsdecode(whole.container))
    yield "sha256", [ref.sha256().encode()]
    yield "fps", [str(video.fps or 0).encode()]
    for number, pixels in enumerate(video):
        yield str(number), [simplejpeg.encode_jpeg(pixels, quality=95)]
