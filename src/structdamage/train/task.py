"""What a task is. The run, the loop, `evaluate` and `predict` know tasks only by this."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import torch

from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError, suggest
from structdamage.extras import needing_extra
from structdamage.inference.answers import Answer, NamedPicture
from structdamage.inference.onnx_graphs import WholeModel
from structdamage.inference.predict import Findings, PredictionRequest
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import CardFields, ModelInfo
from structdamage.models.network import Predictor
from structdamage.models.presets import Preset
from structdamage.models.recipe import Recipe
from structdamage.models.weights import restore
from structdamage.prelabels.record import Kind, Prelabel
from structdamage.train.examples import E, Target
from structdamage.train.feed import Batch, BatchSource
from structdamage.train.pixels import PixelCache
from structdamage.train.tasks import TASKS
from structdamage.workers import no_collection

if TYPE_CHECKING:  # it is slow to import
    from structdamage.inference.growth.following import CrackFinder

C = TypeVar("C", bound=PixelCache)


class Task(ABC, Generic[E, C]):
    """One kind of model, from its rows to its card. It holds no state of a run.

    `E` is the type of its examples, and `C` that of the cache that holds their pixels.
    """

    name: str  # its key in `TASKS`
    targets: Sequence[Target[E]]  # what it can learn from; the default first
    defaults: Recipe  # with a model, an image size, a batch size and epochs
    score_name = "score"  # what one picture's score is, for the page of the worst
    score_noise = 0.0  # validation scores that are this near are taken as equal
    predicts_exactly = False  # in float32, once it is trained
    squashes = False  # whether it sees each picture as a square of the image size
    gradient_limit: float | None = None  # of their norm
    prelabel_kind: Kind  # of what `prelabel` yields, if it has one

    # Rows and settings

    def target_named(self, name: str | None) -> Target[E]:
        if name is None:
            return self.targets[0]
        by_name = {target.name: target for target in self.targets}
        if name not in by_name:
            raise UserError(f"There is no target {name!r}. {suggest(name, by_name)}")
        return by_name[name]

    def check_recipe(self, recipe: Recipe) -> None:
        """Raises a UserError, before any work, for settings that this task cannot train with."""

    # The model

    def can_replay(self, preset: Preset) -> bool:
        """Whether its steps never wait for the GPU, so that they can be replayed as a graph."""
        return True

    def is_foreign_model(self, location: str) -> bool:
        """Whether this folder or Hub id is for `preset`, since it holds no checkpoint of ours."""
        return False

    @abstractmethod
    def preset(self, name: str) -> Preset:
        """For what a user gives as --model, or a checkpoint recorded. Raises a UserError if none."""

    @abstractmethod
    def create(
        self, preset: Preset, *, class_count: int, image_size: int, pretrained: bool
    ) -> torch.nn.Module:
        """A new network."""

    def try_out(self, module: torch.nn.Module, info: ModelInfo) -> None:
        """Before training: refuses a network that cannot run, and freezes any unused layers."""

    @abstractmethod
    def save(self, module: torch.nn.Module, info: ModelInfo, folder: Path) -> None:
        """Writes `checkpoint.WEIGHTS` and `checkpoint.CONFIG`."""

    def load(
        self, checkpoint: Checkpoint, *, classes: list[str], image_size: int
    ) -> torch.nn.Module:
        """The trained network; for fine-tuning, with other classes or another image size."""
        info = checkpoint.info
        preset = self.preset(info.architecture)

        def create(class_count: int) -> torch.nn.Module:
            return self.create(
                preset, class_count=class_count, image_size=info.image_size, pretrained=False
            )

        return restore(checkpoint, create, classes)

    def predictor(self, checkpoint: Checkpoint) -> Predictor:
        info = checkpoint.info
        module = self.load(checkpoint, classes=info.classes, image_size=info.image_size)
        return Predictor(module, info, is_exact=self.predicts_exactly)

    # Training

    @abstractmethod
    def cache(self, dataset: Dataset, examples: Sequence[E], info: ModelInfo) -> C:
        """The pictures of these examples, decoded."""

    @abstractmethod
    def batches(self, cache: C, examples: list[E], info: ModelInfo) -> BatchSource:
        """How training batches are made of these examples."""

    @abstractmethod
    def loss(self, model: torch.nn.Module, batch: Batch, info: ModelInfo) -> torch.Tensor:
        """Runs the model itself, since some want their targets in `forward`."""

    @abstractmethod
    def validate(self, predictor: Predictor, cache: C, examples: list[E]) -> float:
        """The score by which the best weights are chosen: at least 0, and higher is better.

        Like `calibrate` and `evaluate`, it runs in every process and gets at least one example.
        """

    def calibrate(self, predictor: Predictor, cache: C, examples: list[E]) -> None:
        """Sets the temperature and threshold in `predictor.info`, from validation examples."""

    # Using a trained model

    @abstractmethod
    def evaluate(
        self, predictor: Predictor, cache: C, examples: list[E], out: Path
    ) -> dict[str, Any]:
        """The results, as plain data. The main process writes plots to `out`.

        The card and the command line show "metrics", and these if they are there: "per_class",
        "per_source", and "intervals" with "source_only". If a plot shows photos, "shown" gives
        the licence of each of their sources, which a run turns into a list of credits.

        A line of "per_class" counts the class's true "images" or "pixels". If a class that was
        trained on has none, only "per_class" is shown.

        "pictures" is a `PictureScore` for each example, and is never stored with the model.
        Without it, a picture's score is what `validate` gives for that picture alone.
        """

    @abstractmethod
    def predict(self, predictor: Predictor, request: PredictionRequest) -> Findings:
        """May write files of its own to `request.folder`."""

    def has_least_confidence(self, info: ModelInfo) -> bool:
        """Whether what it reports depends on `info.least_confidence`."""
        return False

    def answer(self, predictor: Predictor, pictures: Iterable[NamedPicture]) -> Iterator[Answer]:
        """For `review --model`: what the model sees in each picture, in their order."""
        raise UserError(f"A model of the task {self.name} cannot be compared with labels.")

    def prelabel(
        self, predictor: Predictor, pictures: Iterable[NamedPicture]
    ) -> Iterator[Prelabel]:
        """For `predict --format`: a record for each picture, under the picture's name."""
        raise UserError(f"A model of the task {self.name} gives no labels. Leave --format out.")

    def whole_model(self, module: torch.nn.Module, info: ModelInfo) -> WholeModel:
        """For `export --format onnx`."""
        raise UserError(f"A model of the task {self.name} cannot be exported.")

    def crack_finder(self, checkpoint: Checkpoint) -> "CrackFinder | None":
        """For `evolve`, if this model can mark the pixels of cracks."""
        return None

    @abstractmethod
    def card_fields(self, info: ModelInfo) -> CardFields:
        """For a finished run, whose results have no "metrics" if its test lacked rows or classes."""


def task_named(name: str) -> Task[Any, Any]:
    if name not in TASKS:
        raise UserError(f"There is no task {name!r}. {suggest(name, TASKS)}")
    with needing_extra("train"), no_collection():
        return import_module(f"structdamage.train.tasks.{name}").TASK
