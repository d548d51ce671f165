"""A trained model's files, in a folder or on the Hub. Needs no torch."""

from pathlib import Path

from structdamage.dataset.reader import hub_commit
from structdamage.errors import UserError
from structdamage.models.info import MODEL_INFO, ModelInfo, decode_model_info
from structdamage.storage import Location

CONFIG = "config.json"
WEIGHTS = "model.safetensors"
PREPROCESSOR = "preprocessor_config.json"  # of a detector of transformers
SEEN = "trained-on.parquet"


class Checkpoint:
    """A trained model in a folder or on the Hub."""

    def __init__(self, location: Location, info: ModelInfo | None = None) -> None:
        """`info` stands in for the description of a run that is not finished."""
        self.name = str(location)
        self.commit = hub_commit(location, "model")  # None for a folder
        self.info = info or self._read_info()

    def file(self, name: str) -> Path:
        """A local path; a file on the Hub is downloaded first."""
        if self.commit:
            from structdamage.hub.access import download

            return download(self.name, "model", name, self.commit)
        path = Path(self.name, name)
        if not path.is_file():
            raise UserError(f"{path} is missing. Restore it, or train again.")
        return path

    def _read_info(self) -> ModelInfo:
        if not self.commit and not Path(self.name, MODEL_INFO).is_file():
            raise UserError(
                f"{self.name} is no trained model: it has no {MODEL_INFO}. Name the --out folder of"
                " `structdamage train`; if that was cut short, run it again to resume."
            )
        return decode_model_info(self.file(MODEL_INFO).read_bytes(), self.name)


def is_checkpoint(name: str) -> bool:
    """As opposed to the name of an architecture."""
    is_hub_id = "/" in name and ":" not in name and not name.startswith("timm/")
    return is_hub_id or Path(name).is_dir()
