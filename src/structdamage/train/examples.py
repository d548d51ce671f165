"""A dataset's rows as a task sees them: where they are and how they are labelled."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, TypeVar

import msgspec

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import BY_MODEL, LABELLED_SPLITS
from structdamage.storage import digest
from structdamage.train.rebuilds import explaining_a_rebuild


class Example(msgspec.Struct, gc=False, kw_only=True):
    """A row without its pixels. A task that needs more columns adds them as fields of a subclass."""

    # Where it is
    shard: Shard
    row_group: int
    row: int
    # Its columns
    id: str
    source_sha256: str
    group: str
    width: int
    height: int
    balanced: bool
    sequence: str | None
    frame: int | None
    family: str | None
    labelled_by: str | None
    # Its part in a run
    is_auxiliary: bool = False  # it only supports the rows that the model is meant for

    @property
    def is_by_model(self) -> bool:
        """Then it may be trained on, but no model is measured against it."""
        return self.labelled_by == BY_MODEL

    @property
    def source(self) -> str:
        return self.shard.sources[0]


_NO_COLUMNS = ("shard", "row_group", "row", "is_auxiliary")
E = TypeVar("E", bound=Example)


def in_fixed_shuffle(examples: Iterable[E]) -> list[E]:
    """So that the first few are a fair sample, and the same every time."""
    return sorted(examples, key=lambda example: digest(example.id))


class Target(ABC, Generic[E]):
    """A kind of label that a task can learn from."""

    name: str
    example_type: type[E]
    views: tuple[str, ...]  # those whose rows have such labels; none for any labelled row
    default_model: str | None = None  # in place of the task's
    advice: str = ""  # for a user whose dataset has no such rows
    needs_two_classes = False  # to train or test on: true where each row has exactly one class

    @abstractmethod
    def choose_classes(self, asked: list[str], examples: list[E]) -> list[str]:
        """The model's classes: those that the user asked for, checked, or else the default ones."""

    @abstractmethod
    def classes_taught(self, example: E, classes: Sequence[str]) -> list[str]:
        """Those of `classes` that the example is labelled for."""

    def is_usable(self, example: E, classes: Sequence[str]) -> bool:
        return bool(self.classes_taught(example, classes))

    def usable(self, examples: Iterable[E], classes: Sequence[str]) -> list[E]:
        return [example for example in examples if self.is_usable(example, classes)]

    def check_training_rows(self, examples: list[E], classes: Sequence[str]) -> None:
        """Raises a UserError if nothing can be learned from these usable rows."""

    def classes_among(self, examples: Iterable[E], classes: Sequence[str]) -> list[str]:
        """Those of `classes` that some example is labelled for."""
        taught = {name for example in examples for name in self.classes_taught(example, classes)}
        return [name for name in classes if name in taught]

    def read(self, dataset: Dataset, shards: Iterable[Shard]) -> list[E]:
        """The rows of these shards that have such labels at all. The buffer's are never read."""
        examples: list[E] = []
        for shard in shards:
            has_labels = not self.views or any(view in shard.tasks for view in self.views)
            if has_labels and shard.split in LABELLED_SPLITS:
                with explaining_a_rebuild(dataset):
                    examples += _read_shard(dataset, shard, self.example_type)
        return examples


def _read_shard(dataset: Dataset, shard: Shard, example_type: type[E]) -> Iterator[E]:
    columns = [name for name in example_type.__struct_fields__ if name not in _NO_COLUMNS]
    file = dataset.parquet(shard.path)
    for row_group in range(file.num_row_groups):
        for row, values in enumerate(file.read_row_group(row_group, columns).to_pylist()):
            yield example_type(shard=shard, row_group=row_group, row=row, **values)
