"""The things that a model can learn: one file for each, and its line in `TASKS`.

The command line reads this registry for `--help`, so it imports nothing heavy.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class TaskEntry:
    """What the command line must know of a task before it may import torch."""

    summary: str  # the help of `structdamage train NAME`
    targets: tuple[str, ...] = ()  # the choices of --target, if it has several; the default first
    # Help texts by parameter. `balanced` and `loss` are offered only to a task that has one.
    option_help: Mapping[str, str] = field(default_factory=dict)


# The task NAME is the object `TASK` in the file NAME.py beside this one.
TASKS = {
    "classify": TaskEntry(
        summary="Learn a class for each picture.",
        targets=("surface", "damaged", "source-label"),
        option_help={"balanced": "Only the paper's balanced subset."},
    ),
    "detect": TaskEntry(
        summary="Learn a box and a class for each object.",
        option_help={"image_size": "The side that pictures are squashed to."},
    ),
    "segment": TaskEntry(
        summary="Learn a class for each pixel; by default crack, or else those of the masks.",
        option_help={
            "loss": "ce, dice, gdice, focal, iou, cldice; joined by +.",
            "image_size": "The side of the crops.",
        },
    ),
}
