"""Which rows a model learns from, what it learns, and under what terms."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import check_use
from structdamage.models.info import Credit
from structdamage.train.examples import Example, Target


@dataclass(kw_only=True)
class Selection:
    dataset: Dataset
    configs: list[str]
    target: Target[Any]
    classes: list[str]
    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    held_out: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by source and reason

    def credits(self) -> list[Credit]:
        """Validation rows shape a model too, through early stopping and its threshold."""
        training_rows = _rows_by_source(self.train)
        credits = []
        for name in sorted({*training_rows, *_rows_by_source(self.validation)}):
            source = self.dataset.info.sources[name]
            credit = Credit(
                name=source.name,
                attribution=source.credit,
                terms=source.terms,
                rows=training_rows[source.name],
                contains=source.contains,
            )
            credits.append(credit)
        return credits

    def class_rows(self) -> dict[str, dict[str, int]]:
        """The training rows of each source, by class."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for example in self.train:
            counts[example.source].update(self.target.classes_taught(example, self.classes))
        return {source: dict(by_class) for source, by_class in counts.items()}


def _rows_by_source(examples: list[Example]) -> Counter[str]:
    """A row counts for the source of its pixels, and for those of its annotations."""
    rows = Counter[str]()
    for example in examples:
        rows.update(example.shard.sources)
    return rows


def select(
    dataset: Dataset,
    target: Target[Any],
    *,
    classes: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    hold_out: Sequence[str] = (),
    balanced: bool = False,
) -> Selection:
    """With `hold_out`, those sources are the test, in all their splits, and nothing else is."""
    check_use(use)
    check_sources(dataset, hold_out)
    shards = dataset.info.select(configs)
    examples = target.read(dataset, shards)
    classes = target.choose_classes(_split_at_commas(classes), examples)
    usable = target.usable(examples, classes)
    selection = Selection(
        dataset=dataset,
        configs=list(configs) or list(dataset.info.configs())[:1],
        target=target,
        classes=classes,
        held_out=list(hold_out),
        dropped=_not_annotated(shards, usable),
    )
    for example in usable:
        terms = example.shard.terms
        if not terms.allows(use):
            selection.dropped[f"{example.source}: {terms.license} forbids --use {use}"] += 1
        elif balanced and not example.balanced:
            selection.dropped[f"{example.source}: outside the balanced subset"] += 1
        else:
            _add_to_its_split(selection, example)
    keep_apart(selection, by_group=bool(hold_out))
    _require_training_rows(selection)
    return selection


def check_sources(dataset: Dataset, names: Iterable[str]) -> None:
    known = dataset.info.sources
    for name in names:
        if name not in known:
            raise UserError(f"The dataset has no source {name!r}. {suggest(name, known)}")


def check_classes(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f"There is no class {name!r}. {suggest(name, known)}")


def keep_apart(selection: Selection, *, by_group: bool) -> None:
    """Drop what would give the test away: sources that repackage it, and its pictures' relatives."""
    sources = selection.dataset.info.sources
    tested_sources = {example.source for example in selection.test}
    tested_groups = {example.group for example in selection.test} if by_group else set()

    def unrelated(examples: list[Example]) -> list[Example]:
        kept = []
        for example in examples:
            repackaged = tested_sources.intersection(sources[example.source].contains)
            if repackaged:
                reason = f"it repackages {min(repackaged)}, which is tested"
                selection.dropped[f"{example.source}: {reason}"] += 1
            elif example.group in tested_groups:
                selection.dropped[f"{example.source}: related to a test picture"] += 1
            else:
                kept.append(example)
        return kept

    selection.train = unrelated(selection.train)
    selection.validation = unrelated(selection.validation)


def _split_at_commas(entries: Sequence[str]) -> list[str]:
    """Each name once, in the order given."""
    names = []
    for entry in entries:
        names += [name.strip() for name in entry.split(",")]
    return list(dict.fromkeys(names))


def _not_annotated(shards: list[Shard], usable: list[Example]) -> Counter[str]:
    rows = Counter[str]()
    for shard in shards:
        rows[shard.sources[0]] += shard.rows
    rows.subtract(example.source for example in usable)
    return Counter(
        {f"{source}: not annotated for this": count for source, count in rows.items() if count}
    )


def _add_to_its_split(selection: Selection, example: Example) -> None:
    split = example.shard.split
    if example.source in selection.held_out:
        selection.test.append(example)
    elif split == "train":
        selection.train.append(example)
    elif split == "validation":
        selection.validation.append(example)
    elif split == "test" and not selection.held_out:
        selection.test.append(example)


def _require_training_rows(selection: Selection) -> None:
    if selection.train:
        return
    wanted = ", ".join(selection.classes) or selection.target.name
    reasons = "; ".join(selection.dropped)
    message = f"No training row is left for {wanted} ({reasons}). {selection.target.advice}"
    raise UserError(message.rstrip())
