"""The plots of an evaluation and of a growth curve."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DPI = 120


def plot_confusion(matrix: np.ndarray, classes: Sequence[str], path: Path) -> None:
    """Shows only the classes that are true or predicted at least once."""
    shown = np.flatnonzero(matrix.sum(axis=0) + matrix.sum(axis=1))
    matrix = matrix[np.ix_(shown, shown)]
    # Matplotlib reads text between dollar signs as mathematics.
    names = [classes[number].replace("$", r"\$") for number in shown.tolist()]
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)

    side_inches = min(20, 2.5 + 0.6 * len(names))
    figure = _figure(side_inches, side_inches)
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="True")
    figure.savefig(path, dpi=_DPI)


def plot_reliability(calibration: np.ndarray, path: Path) -> None:
    """`calibration` is laid out as in `MaskCounts`."""
    figure = _figure(4.5, 4.5)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, bins in zip(("All pixels", "Within 2 px of an object"), calibration):
        is_filled = bins[0] > 0
        pixels, confidence, right = bins[:, is_filled]
        axes.plot(confidence / pixels, right / pixels, "o-", label=name)
    axes.set(xlabel="Confidence", ylabel="Share of pixels that are right")
    axes.legend()
    figure.savefig(path, dpi=_DPI)


def plot_confidences(calibrations: Mapping[str, np.ndarray], path: Path) -> None:
    """For each model, how its confidences are spread, and how often each is right."""
    figure = _figure(8, 0.4 + 2.4 * len(calibrations))
    rows = figure.subplots(len(calibrations), 2, sharex=True, squeeze=False)
    for (spread, reliability), (model, bins) in zip(rows, calibrations.items()):
        pixels, confidence, right = bins
        total = max(pixels.sum(), 1)
        width = 1 / len(pixels)
        middles = (np.arange(len(pixels)) + 0.5) * width
        spread.bar(middles, pixels / total, width)
        spread.axvline(confidence.sum() / total, color="red", label="mean confidence")
        spread.axvline(right.sum() / total, color="black", linestyle=":", label="accuracy")
        spread.set(title=model, ylabel="Share of damage pixels")
        reliability.bar(middles, right / np.maximum(pixels, 1), width)
        reliability.plot([0, 1], [0, 1], ":", color="grey")
        reliability.set(ylabel="Share that is right")
    rows[0, 0].legend()
    for axes in rows[-1]:
        axes.set_xlabel("Confidence, before fitting a temperature")
    figure.savefig(path, dpi=_DPI)


def plot_pairs(
    curves: Mapping[str, Sequence[tuple[float, float, float]]],
    *,
    x_name: str,
    y_name: str,
    path: Path,
) -> None:
    """A small panel for each of the first 60. A point is x, the label and the prediction."""
    shown = list(curves.items())[:60]
    columns = min(len(shown), 5)
    rows = -(-len(shown) // columns)
    figure = _figure(0.6 + 2.8 * columns, 0.5 + 2.1 * rows)
    for place, (name, points) in enumerate(shown, start=1):
        axes = figure.add_subplot(rows, columns, place)
        x, labelled, predicted = zip(*points)
        axes.plot(x, labelled, ".-", label="labelled")
        axes.plot(x, predicted, ".-", label="predicted")
        axes.set_title(name[-40:], fontsize=8, parse_math=False)
    figure.axes[0].legend()
    figure.supxlabel(x_name)
    figure.supylabel(y_name)
    figure.savefig(path, dpi=_DPI)


def plot_curves(
    *,
    x_name: str,
    x: Sequence[float],
    panels: Mapping[str, Mapping[str, Sequence[float | None]]],
    onset: float | None = None,
    path: Path,
) -> None:
    """Panels of named curves, over a shared horizontal axis. A curve may lack some values."""
    figure = _figure(7, 0.6 + 2.2 * len(panels))
    all_axes = figure.subplots(len(panels), sharex=True, squeeze=False)[:, 0]
    for axes, (size, curves) in zip(all_axes, panels.items()):
        for name, values in curves.items():
            known = [(at, value) for at, value in zip(x, values) if value is not None]
            axes.plot(*zip(*known), ".-", label=name)
        if onset is not None:
            axes.axvline(onset, color="grey", linestyle=":", label="onset")
        axes.set_ylabel(size)
        axes.legend()
    all_axes[-1].set_xlabel(x_name)
    figure.savefig(path, dpi=_DPI)


def _figure(width_inches: float, height_inches: float) -> "Figure":
    from matplotlib.figure import Figure  # slow to import, and `predict` plots nothing

    return Figure((width_inches, height_inches), layout="constrained")
