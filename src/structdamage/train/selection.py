"""Which rows a model learns from, what it learns, and under what terms."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress

import msgspec

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import check_use
from structdamage.models.checkpoint import Credit
from structdamage.taxonomy import NAMES, SURFACES, is_a

# target -> the task view whose rows have it
TARGETS = {"surface": "surface", "damaged": "damage", "source-label": None, "mask": "segmentation"}
_COLUMNS = (
    *("id", "source_sha256", "group", "width", "height", "label", "damaged", "source_labels"),
    *("mask_classes", "balanced", "sequence", "frame", "family"),
)


class Example(msgspec.Struct, gc=False):
    id: str
    source_sha256: str
    group: str
    width: int
    height: int
    label: int | None
    damaged: bool | None
    source_labels: list[str]
    mask_classes: list[int]
    balanced: bool
    sequence: str | None
    frame: int | None
    family: str | None
    shard: Shard
    row_group: int
    row: int

    @property
    def source(self) -> str:
        return self.shard.sources[0]

    def answer(self, target: str) -> str | None:
        """The class that a classifier should give."""
        if target == "surface":
            return None if self.label is None else SURFACES[self.label]
        if target == "damaged":
            return {True: "damaged", False: "undamaged", None: None}[self.damaged]
        return " + ".join(self.source_labels) or None

    def drawn_for(self, classes: Sequence[str]) -> list[bool]:
        """For each class of a segmenter, whether this mask would show it."""
        return [any(is_a(own, NAMES.index(name)) for own in self.mask_classes) for name in classes]


@dataclass
class Selection:
    dataset: Dataset
    configs: list[str]
    target: str
    classes: list[str]
    train: list[Example]
    validation: list[Example]
    test: list[Example]
    held_out: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by source and reason

    def credits(self) -> list[Credit]:
        """Validation rows shape a model too, through early stopping and its threshold."""
        rows = Counter(name for example in self.train for name in example.shard.sources)
        names = sorted({*rows, *(name for e in self.validation for name in e.shard.sources)})
        sources = [self.dataset.info.sources[name] for name in names]
        return [Credit(s.name, s.credit, s.terms, rows[s.name], s.contains) for s in sources]

    def class_rows(self) -> dict[str, dict[str, int]]:
        counts: dict[str, Counter[str]] = {}
        for example in self.train:
            drawn = (
                compress(self.classes, example.drawn_for(self.classes))
                if self.target == "mask"
                else ()
            )
            answers = list(drawn) or [str(example.answer(self.target))]
            counts.setdefault(example.source, Counter()).update(answers)
        return {source: dict(own) for source, own in counts.items()}


def read_examples(dataset: Dataset, shards: Iterable[Shard], target: str) -> list[Example]:
    """The rows of these shards that have the target at all."""
    examples = []
    for shard in shards:
        if TARGETS[target] in shard.tasks or (
            TARGETS[target] is None and shard.split != "unlabelled"
        ):
            file = dataset.parquet(shard.path)
            for group in range(file.num_row_groups):
                columns = file.read_row_group(group, _COLUMNS).to_pydict()
                for row, values in enumerate(zip(*(columns[name] for name in _COLUMNS))):
                    examples.append(Example(*values, shard, group, row))  # type: ignore[call-arg]
    return examples


def fits(example: Example, target: str, classes: Sequence[str]) -> bool:
    return (
        any(example.drawn_for(classes)) if target == "mask" else example.answer(target) in classes
    )


def check_sources(dataset: Dataset, names: Iterable[str]) -> None:
    for name in set(names) - dataset.info.sources.keys():
        raise UserError(
            f"The dataset has no source {name!r}. {suggest(name, dataset.info.sources)}"
        )


def select(
    dataset: Dataset,
    target: str,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    balanced: bool = False,
) -> Selection:
    """With `hold_out`, those sources are the test, in all their splits, and nothing else is."""
    check_use(use)
    check_sources(dataset, hold_out)
    if target not in TARGETS:
        raise UserError(f"There is no target {target!r}. {suggest(target, list(TARGETS)[:-1])}")
    shards = dataset.info.select(configs)
    examples = read_examples(dataset, shards, target)
    classes = _classes(target, classes, examples)
    configs = list(configs) or list(dataset.info.configs())[:1]
    selection = Selection(dataset, configs, target, classes, [], [], [], list(hold_out))
    for shard in shards:
        selection.dropped[f"{shard.sources[0]}: not annotated for this"] += shard.rows
    usable = [example for example in examples if fits(example, target, classes)]
    selection.dropped.subtract(f"{example.source}: not annotated for this" for example in usable)
    for example in usable:
        split = "test" if example.source in hold_out else example.shard.split
        if not example.shard.terms.allows(use):
            selection.dropped[
                f"{example.source}: {example.shard.terms.license} forbids --use {use}"
            ] += 1
        elif balanced and not example.balanced:
            selection.dropped[f"{example.source}: outside the balanced subset"] += 1
        elif split != "test" or not hold_out or example.source in hold_out:
            getattr(selection, split).append(example)
    keep_apart(selection, by_group=bool(hold_out))
    if not selection.train:
        hint = (
            " Set surface in source.toml, or use --target damaged." if target == "surface" else ""
        )
        reasons = "; ".join(+selection.dropped)
        raise UserError(
            f"No training row is left for {', '.join(classes) or target} ({reasons}).{hint}"
        )
    return selection


def keep_apart(selection: Selection, by_group: bool) -> None:
    """Drop what would give the test away: sources that repackage it, and its pictures' relatives."""
    tested, sources = {example.source for example in selection.test}, selection.dataset.info.sources
    groups = {example.group for example in selection.test} if by_group else set()
    for rows in (selection.train, selection.validation):
        kept = []
        for example in rows:
            if repackaged := tested.intersection(sources[example.source].contains):
                selection.dropped[
                    f"{example.source}: it repackages {min(repackaged)}, which is tested"
                ] += 1
            elif example.group in groups:
                selection.dropped[f"{example.source}: related to a test picture"] += 1
            else:
                kept.append(example)
        rows[:] = kept


def _classes(target: str, asked: Sequence[str], examples: list[Example]) -> list[str]:
    known = {"surface": SURFACES, "damaged": ("undamaged", "damaged"), "mask": NAMES[1:]}.get(
        target
    )
    known = known or tuple(sorted(filter(None, {example.answer(target) for example in examples})))
    names = list(dict.fromkeys(name.strip() for entry in asked for name in entry.split(",")))
    for name in set(names) - set(known):
        raise UserError(f"There is no class {name!r}. {suggest(name, known)}")
    if target != "mask" and len(names or known) < 2:
        raise UserError("A classifier needs at least two classes.")
    # All nine surfaces by default, present or not, so that the model's ids are the dataset's.
    return names or (["crack"] if target == "mask" else list(known))
