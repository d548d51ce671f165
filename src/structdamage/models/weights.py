"""Put a checkpoint's weights into a network."""

from collections.abc import Callable

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from structdamage.errors import UserError
from structdamage.models.checkpoint import WEIGHTS, Checkpoint


def restore(
    checkpoint: Checkpoint, create: Callable[[int], torch.nn.Module], classes: list[str]
) -> torch.nn.Module:
    """The trained network. For other `classes` than its own, the layers that score start anew.

    `create` makes the checkpoint's architecture for a number of classes.
    """
    module = create(len(classes))
    weights = _read_weights(checkpoint)
    if classes != checkpoint.info.classes:
        # Every architecture names those layers differently, but they grow with one more class.
        wider = create(len(checkpoint.info.classes) + 1).state_dict()
        fresh = module.state_dict()
        for name in weights:
            if wider[name].shape != weights[name].shape:
                weights[name] = fresh[name]
    module.load_state_dict(weights)
    return module.eval()


def _read_weights(checkpoint: Checkpoint) -> dict[str, torch.Tensor]:
    path = checkpoint.file(WEIGHTS)
    try:
        return load_file(path)
    except SafetensorError as error:
        raise UserError(f"{path} is damaged. Restore it, or train again.") from error
