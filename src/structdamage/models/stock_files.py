"""What the files of a `transformers` model say of it. Needs no torch."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard
from huggingface_hub.errors import RemoteEntryNotFoundError

from structdamage.errors import UserError
from structdamage.models.checkpoint import CONFIG, PREPROCESSOR
from structdamage.models.info import MODEL_INFO

OUR_MARK = "structdamage_format"  # in the config of a stock detector that we trained


def file_of(location: str, name: str) -> Path | None:
    """Of a folder or of ORG/NAME on the Hub. None if it has no such file."""
    if Path(location).is_dir():
        path = Path(location, name)
        return path if path.is_file() else None
    from structdamage.hub.access import download

    try:
        return download(location, "model", name, commit=None)
    except UserError as error:
        if isinstance(error.__cause__, RemoteEntryNotFoundError):
            return None
        raise


def is_stock_model(location: str) -> bool:
    """As opposed to a checkpoint of ours.

    On the Hub, a file that both have tells it: a mirror or the offline cache cannot say what is absent.
    """
    if Path(location).is_dir():
        return not Path(location, MODEL_INFO).is_file()
    path = file_of(location, CONFIG)
    config = json.loads(path.read_bytes()) if path else {}
    return "model_type" in config and OUR_MARK not in config


def preprocessing(location: str) -> dict[str, Any]:
    path = file_of(location, PREPROCESSOR)
    if path is None:
        raise UserError(
            f"{location} has no {PREPROCESSOR}, so it is no detector of transformers. Choose"
            " another --model."
        )
    return json.loads(path.read_bytes())


def stated_licence(location: str) -> str | None:
    """As the model's card has it."""
    path = file_of(location, "README.md")
    licence = ModelCard.load(path).data.license if path else None
    return licence if isinstance(licence, str) else None
