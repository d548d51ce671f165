"""A trained model's folder, and `structdamage-model.json`, which describes it. Needs no torch."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from structdamage.dataset.info import FORMAT_VERSION, decode_versioned
from structdamage.dataset.reader import hub_commit
from structdamage.errors import UserError
from structdamage.licenses.terms import Terms
from structdamage.storage import Location, whole_file

MODEL_INFO, SEEN = "structdamage-model.json", "trained-on.parquet"
CONFIG, WEIGHTS = "config.json", "model.safetensors"
Task = Literal["classify", "segment"]
Count = Annotated[int, msgspec.Meta(gt=0)]


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to train. What is None is chosen from the task, the model and the hardware."""

    model: str | None = None
    pretrained: bool = True
    image_size: Annotated[int, msgspec.Meta(ge=32)] | None = None  # of a segmenter: its crops
    batch_size: Annotated[int, msgspec.Meta(ge=2)] | None = None  # for each process
    epochs: Count | None = None
    max_steps: Count | None = None
    learning_rate: Annotated[float, msgspec.Meta(gt=0)] | None = None
    loss: str | None = None
    patience: Count = 5  # validations without progress
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    compile: bool | None = None


class Credit(msgspec.Struct, frozen=True):
    """Something that a model was made from: a source, or base weights."""

    name: str
    attribution: str
    terms: Terms
    rows: int = 0
    contains: tuple[str, ...] = ()


class ModelInfo(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    task: Task
    target: str
    classes: list[str]
    recipe: Recipe
    mean: tuple[float, ...]
    std: tuple[float, ...]
    terms: Terms
    credits: list[Credit]
    dataset: str  # its Hub id and commit, or the digest of a local one
    configs: list[str]
    held_out: list[str] = []
    synthetic: bool = False
    class_rows: dict[str, dict[str, int]]  # training rows of each source, by class
    steps: int = 0
    temperature: float = 1.0
    threshold: float | None = None  # of a one-class segmenter, on calibrated probabilities
    results: dict[str, Any] = {}

    @property
    def image_size(self) -> int:
        assert self.recipe.image_size
        return self.recipe.image_size

    @property
    def untrained_classes(self) -> list[str]:
        seen = {name for own in self.class_rows.values() for name in own}
        return [name for name in self.classes if name not in seen]

    def save(self, folder: Path) -> None:
        with whole_file(folder / MODEL_INFO) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1))


class Checkpoint:
    """A trained model in a folder or on the Hub."""

    def __init__(self, location: Location, info: ModelInfo | None = None) -> None:
        """`info` stands in for the description of a run that is not finished."""
        self.name, self.commit = str(location), hub_commit(location, "model")
        if not info and not self.commit and not (Path(location) / MODEL_INFO).is_file():
            raise UserError(
                f"{location} is no trained model: it has no {MODEL_INFO}. Name the --out folder of"
                " `structdamage train`; if that was cut short, run it again to resume."
            )
        self.info = info or decode_versioned(
            self.file(MODEL_INFO).read_bytes(), ModelInfo, self.name
        )

    def file(self, name: str) -> Path:
        if self.commit:
            from structdamage.hub.access import download

            return download(self.name, "model", name, self.commit)
        if not (path := Path(self.name, name)).is_file():
            raise UserError(f"{path} is missing. Restore it, or train again.")
        return path


def is_checkpoint(name: str) -> bool:
    """As opposed to the name of an architecture."""
    return Path(name).is_dir() or ("/" in name and ":" not in name and not name.startswith("timm/"))
