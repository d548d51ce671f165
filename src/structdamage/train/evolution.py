"""Use a trained segmenter to follow cracks through frames, a video or inspection photos."""

import json
from pathlib import Path

import msgspec

from structdamage.errors import UserError, require_positive
from structdamage.inference.growth.curves import Curves, Growth
from structdamage.inference.growth.following import aligned, follow_cracks
from structdamage.inference.growth.frames import open_recording
from structdamage.inference.growth.pictures import Pictures
from structdamage.models.checkpoint import Checkpoint
from structdamage.storage import Location, whole_folder
from structdamage.train.frame_labels import labels_in
from structdamage.train.task import task_named


def evolve(
    model: Location,
    frames: Location,
    *,
    out: Location,
    fps: float | None = None,
    mm_per_px: float | None = None,
    roi: tuple[int, int, int, int] | None = None,
) -> Growth:
    """Measure how the cracks of one specimen or place grow and open.

    Frames are aligned with the first that can be used. Writes growth.csv, growth.json, growth.png,
    overlay.jpg, and a mask and an overlay for each frame.

    Args:
        model: A trained segmenter of cracks: its folder, or ORG/NAME on the Hub.
        frames: A video, or a folder of numbered frames or of dated photos, with any labels.
        out: A new or empty folder.
        fps: Frames per second, which gives each frame's time. By default a video's own rate.
        mm_per_px: The first frame's scale, which gives sizes in millimetres instead of pixels.
        roi: Where to look: x, y, width and height, in the first frame's pixels.

    Returns:
        A line for each frame that was used, the frame of onset, and why any frame was set aside
        or could not be read.

    Raises:
        UserError: If the model does not segment cracks, `out` is not empty, a number is not
            above 0, `roi` is outside the frames, the frames are unreadable or in no order, or no
            second frame can be aligned with the first.
    """
    require_positive("--fps", fps)
    require_positive("--mm-per-px", mm_per_px)
    checkpoint = Checkpoint(model)
    find_cracks = task_named(checkpoint.info.task).crack_finder(checkpoint)
    if find_cracks is None:
        raise UserError(
            f"{model} does not segment cracks. Train one with `structdamage train segment`."
        )
    with labels_in(Path(frames)) as labels, whole_folder(Path(out)) as folder:
        recording = open_recording(Path(frames), labels)
        curves = Curves(fps=fps or recording.fps, mm_per_px=mm_per_px)
        pictures = Pictures(folder)
        set_aside: dict[str, str] = {}
        for followed in follow_cracks(find_cracks, aligned(recording.frames, roi, set_aside)):
            curves.add(followed)
            pictures.add(followed)
        table = curves.table()
        if len(table) < 2 and set_aside:
            reasons = "".join(f"\n{name}: {reason}." for name, reason in set_aside.items())
            raise UserError(
                f"No two frames of {frames} can be compared. Take the photo again, sharp and from"
                f" where the first was taken.{reasons}"
            )
        if not table:
            raise UserError(f"No frame of {frames} can be read.")
        growth = Growth(
            out=str(out),
            frames=table,
            onset_frame=curves.onset_frame(),
            start_frames=curves.start_frames,
            set_aside=set_aside,
            unreadable=recording.unreadable,
        )
        curves.write(folder)
        pictures.finish()
        (folder / "growth.json").write_text(json.dumps(msgspec.to_builtins(growth)))
    return growth
