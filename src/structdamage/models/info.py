"""`structdamage-model.json`: what a model is, what it was made from and how it scored.

It holds all that a card and a push need, so that neither needs torch or the model's task.
"""

from pathlib import Path
from typing import Annotated, Any

import msgspec

from structdamage.errors import UserError
from structdamage.licenses.terms import Terms
from structdamage.models.format_1 import migrated
from structdamage.models.headline import without_misleading_scores
from structdamage.models.recipe import Recipe
from structdamage.storage import whole_file

MODEL_INFO = "structdamage-model.json"
MODEL_FORMAT_VERSION = 2


class Credit(msgspec.Struct, frozen=True, kw_only=True):
    """Something that a model was made from: a source, or base weights."""

    name: str
    attribution: str
    terms: Terms
    rows: int = 0
    contains: tuple[str, ...] = ()  # the sources that it repackages
    # False for a source that only other sources' rows took annotations or terms from
    gave_rows: bool = True
    notice: str = ""
    evidence: str = ""  # for its licence
    doubts: tuple[str, ...] = ()  # what speaks against it


class PrivateNames(msgspec.Struct, frozen=True, kw_only=True):
    """What a push must not name: the user's own sources that may not be shared, and their places."""

    sources: tuple[str, ...] = ()
    configs: tuple[str, ...] = ()  # that hold only such sources
    dataset: bool = False  # it holds such sources, so on the Hub it is a private repository


class CardPicture(msgspec.Struct, frozen=True, kw_only=True):
    """A picture in the model's folder, which its card shows under the results."""

    # A push uploads it, so a description from elsewhere must not be able to name any other file.
    file: Annotated[str, msgspec.Meta(pattern=r"^[\w-]+\.(png|jpg)\Z")]
    caption: str
    note: str = ""  # a paragraph below it


class CardFields(msgspec.Struct, frozen=True, kw_only=True):
    """What a model's task has to say on its card. All but `usage` is plain text."""

    title: str = ""  # follows the architecture's name
    pipeline_tag: str = ""  # the Hub's name for the task
    library: str = ""  # the Hub's name for the library that loads the model
    # Python that runs the model. $location is its path or Hub id, and $timm_location timm's form.
    usage: str = ""
    usage_note: str = ""
    costs: dict[str, int] = {}  # listed after the metrics
    pictures: list[CardPicture] = []
    limits: list[str] = []


class ModelInfo(msgspec.Struct, kw_only=True):
    """A trained model's description."""

    format_version: int = MODEL_FORMAT_VERSION
    task: str
    target: str
    classes: list[str]
    recipe: Recipe
    mean: tuple[float, ...]
    std: tuple[float, ...]
    terms: Terms
    credits: list[Credit]
    dataset: str  # its Hub id and commit, or the digest of a local one
    dataset_repository: str = ""  # ORG/NAME, if its rows are known to be on the Hub
    base_model: str = ""  # ORG/NAME of the nearest weights on the Hub that it descends from
    configs: list[str]
    private: PrivateNames
    held_out: list[str] = []
    synthetic: bool = False
    traced: bool = False  # whether its dataset was searched for crops and versions
    class_rows: dict[str, dict[str, int]]  # training rows of each source, by class
    steps: int = 0  # that gave the weights
    planned_steps: int = 0  # if the run had not stopped early
    validation_score: float | None = None  # the highest, by the task's own measure
    temperature: float = 1.0
    threshold: float | None = None  # of a one-class segmenter, on calibrated probabilities
    least_confidence: float | None = None  # of a crack or a box that is reported
    results: dict[str, Any] = {}
    card: CardFields = CardFields()

    @property
    def architecture(self) -> str:
        assert self.recipe.model
        return self.recipe.model

    @property
    def image_size(self) -> int:
        assert self.recipe.image_size
        return self.recipe.image_size

    @property
    def trained_classes(self) -> list[str]:
        trained = set[str]().union(*self.class_rows.values())
        return [name for name in self.classes if name in trained]

    @property
    def untrained_classes(self) -> list[str]:
        return [name for name in self.classes if name not in self.trained_classes]

    @property
    def obligations(self) -> list[str]:
        return obligations_of_a_model(self.terms)

    def save(self, folder: Path) -> None:
        with whole_file(folder / MODEL_INFO, durable=True) as partial:
            partial.write_bytes(msgspec.json.format(msgspec.json.encode(self), indent=1))


def model_allows(terms: Terms, use: str | None) -> bool:
    """Like `Terms.allows`, for a model that was made from something with these terms."""
    return terms.models_shareable if use == "redistribute" else terms.allows(use)


def obligations_of_a_model(terms: Terms) -> list[str]:
    """Without the ban on passing on the data, which says nothing about the model."""
    return [duty for duty in terms.obligations if duty != "no-sharing"]


class _Version(msgspec.Struct):
    format_version: int


def decode_model_info(data: bytes, where: str) -> ModelInfo:
    """A description of either format version, in today's form."""
    try:
        version = msgspec.json.decode(data, type=_Version).format_version
        if version > MODEL_FORMAT_VERSION:
            raise UserError(
                f"{where} has format version {version}. Upgrade structdamage to open it."
            )
        if version > 1:
            return msgspec.json.decode(data, type=ModelInfo)
        info = msgspec.convert(migrated(data), ModelInfo)
    except msgspec.DecodeError as error:
        raise UserError(f"{where} is damaged ({error}). Restore it, or make it anew.") from error
    info.results = without_misleading_scores(info.results, _classes_to_test(info))
    return info


def _classes_to_test(info: ModelInfo) -> list[str]:
    """In format version 1, a classifier could be trained and tested on a single class."""
    if info.task == "classify" and len(info.trained_classes) < 2:
        return info.classes
    return info.trained_classes
