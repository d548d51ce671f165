"""Use a trained model on a user's own photos."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from structdamage.builders.files.photos import find_photos
from structdamage.errors import UserError, require_positive, suggest
from structdamage.inference.predict import PredictionRequest, Predictions
from structdamage.inference.tables import Table
from structdamage.models.checkpoint import Checkpoint
from structdamage.prelabels.record import Labeller
from structdamage.storage import Location, whole_folder
from structdamage.train.task import Task, task_named

Format = Literal["coco", "yolo", "label-studio", "cvat"]


def predict(
    model: Location,
    paths: Location | Iterable[Location],
    *,
    out: Location,
    format: Format | None = None,
    threshold: float | None = None,
    mm_per_px: float | None = None,
    width_limit_mm: float = 0.3,
) -> Predictions:
    """Run a trained model on photos.

    Writes predictions.csv and predictions.json and overlays, with masks and cracks.csv from a
    segmenter, and boxes.csv from a detector. With a `format` it writes pre-labels instead: the
    photos and their labels as a labelling tool imports them, marked as a model's, the least
    certain first.

    Args:
        model: A trained folder, or ORG/NAME on the Hub.
        paths: Photos, or folders of them.
        out: A new or empty folder.
        format: The tool to write pre-labels for.
        threshold: The least confidence of a box or a crack that is reported, from 0 to 1. By
            default the one that was set on the model's validation rows.
        mm_per_px: The photos' scale, which gives the sizes of cracks in millimetres too.
        width_limit_mm: With a scale, wider cracks are marked `over_limit`.

    Returns:
        A line for each photo, crack and box, and why any photo could not be read. With a
        `format`, the photos' lines give their `uncertainty`, and `next_step` says how to go on.

    Raises:
        UserError: If the model or the format is unknown, `out` is not empty, no photo can be read,
            two photos would give one file, a number is out of range, a format is given a scale,
            or a classifier a threshold.
    """
    require_positive("--mm-per-px", mm_per_px)
    require_positive("--width-limit", width_limit_mm)
    formats = get_args(Format)
    if format is not None and format not in formats:
        raise UserError(f"There is no format {format!r}. {suggest(format, formats)}")
    if format and mm_per_px:
        raise UserError("Pre-labels hold no sizes. Leave out either --format or --mm-per-px.")
    photos, unreadable = find_photos(paths, keep_links=True)
    checkpoint = Checkpoint(model)
    task = task_named(checkpoint.info.task)
    if threshold is not None:
        _set_threshold(checkpoint, task, threshold)
    with whole_folder(Path(out)) as folder:
        request = PredictionRequest(
            photos=photos,
            unreadable=unreadable,
            folder=folder,
            mm_per_px=mm_per_px,
            width_limit_mm=width_limit_mm,
        )
        if format:
            return _prelabel(task, checkpoint, request, format=format, out=Path(out))
        findings = task.predict(task.predictor(checkpoint), request)
        _require_photos(findings.photos, unreadable)
        predictions = Predictions(
            out=str(out),
            photos=findings.photos,
            cracks=findings.cracks,
            boxes=findings.boxes,
            unreadable=unreadable,
        )
        predictions.save(folder)
    return predictions


def _set_threshold(checkpoint: Checkpoint, task: Task[Any, Any], threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise UserError(f"--threshold must be from 0 to 1, not {threshold}.")
    if not task.has_least_confidence(checkpoint.info):
        raise UserError(
            f"{checkpoint.name} reports neither boxes nor cracks. Leave out --threshold."
        )
    checkpoint.info.least_confidence = threshold


def _prelabel(
    task: Task[Any, Any],
    checkpoint: Checkpoint,
    request: PredictionRequest,
    *,
    format: str,
    out: Path,
) -> Predictions:
    """No predictions.csv is written beside them: a build would read it as further labels."""
    from structdamage.prelabels.folder import write_prelabels  # slow to import
    from structdamage.prelabels.formats import WRITERS

    request.refuse_namesakes(would_give="labels for {}")
    pictures = request.pictures(
        squashed_to_px=checkpoint.info.image_size if task.squashes else None
    )
    prelabels = task.prelabel(task.predictor(checkpoint), pictures)
    labeller = Labeller(
        name=checkpoint.name if checkpoint.commit else Path(checkpoint.name).resolve().name,
        kind=task.prelabel_kind,
        classes=checkpoint.info.classes,
    )
    writer = WRITERS[format](request.folder, labeller)
    lines = write_prelabels(prelabels, writer, photos=request.photos, unreadable=request.unreadable)
    _require_photos(lines, request.unreadable)
    return Predictions(
        out=str(out),
        photos=lines,
        cracks=[],
        unreadable=request.unreadable,
        next_step=writer.next_step(out),
    )


def _require_photos(lines: Table, unreadable: dict[str, str]) -> None:
    if not lines:
        raise UserError("\n".join(f"{path}: {reason}." for path, reason in unreadable.items()))
