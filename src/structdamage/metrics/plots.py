"""The plots of an evaluation and of a growth curve."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure


def plot_confusion(matrix: np.ndarray, classes: Sequence[str], path: Path) -> None:
    shown = np.flatnonzero(matrix.sum(0) + matrix.sum(1))
    matrix, names = (
        matrix[np.ix_(shown, shown)],
        [classes[index].replace("$", r"\$") for index in shown.tolist()],
    )
    shares = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
    figure = Figure((min(20, 2.5 + 0.6 * len(names)),) * 2, layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, f"{count:,}", ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="True")
    figure.savefig(path, dpi=120)


def plot_reliability(calibration: np.ndarray, path: Path) -> None:
    figure = Figure((4.5, 4.5), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], ":", color="grey")
    for name, bins in zip(("All pixels", "Within 2 px of an object"), calibration):
        count, confidence, right = bins[:, bins[0] > 0]
        axes.plot(confidence / count, right / count, "o-", label=name)
    axes.set(xlabel="Confidence", ylabel="Share of pixels that are right")
    axes.legend()
    figure.savefig(path, dpi=120)


def plot_curves(
    x_name: str, x: Sequence[float], curves: Mapping[str, Sequence[float]], path: Path
) -> None:
    figure = Figure((7, 2.2 * len(curves)), layout="constrained")
    panels = figure.subplots(len(curves), sharex=True, squeeze=False)[:, 0]
    for axes, (name, values) in zip(panels, curves.items()):
        axes.plot(x, values, ".-")
        axes.set(ylabel=name, ylim=(0, None))
    panels[-1].set_xlabel(x_name)
    figure.savefig(path, dpi=120)
