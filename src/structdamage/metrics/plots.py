"""The plots of an evaluation and of a growth curve."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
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
    figure = Figure((side_inches, side_inches), layout="constrained")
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
    figure = Figure((4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, bins in zip(("All pixels", "Within 2 px of an object"), calibration):
        is_filled = bins[0] > 0
        pixels, confidence, right = bins[:, is_filled]
        axes.plot(confidence / pixels, right / pixels, "o-", label=name)
    axes.set(xlabel="Confidence", ylabel="Share of pixels that are right")
    axes.legend()
    figure.savefig(path, dpi=_DPI)


def plot_curves(
    *, x_name: str, x: Sequence[float], curves: Mapping[str, Sequence[float]], path: Path
) -> None:
    """One panel for each curve, over a shared horizontal axis."""
    figure = Figure((7, 2.2 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(panels, curves.items()):
        axes.plot(x, values, ".-")
        axes.set(ylabel=name, ylim=(0, None))
    panels[-1].set_xlabel(x_name)
    figure.savefig(path, dpi=_DPI)
