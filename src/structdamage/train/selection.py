"""Which rows a model learns from, what it learns, and under what terms."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from msgspec.structs import replace

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import DEFAULT_CONFIG
from structdamage.dataset.views import BUFFER, VIEWS
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import check_use
from structdamage.models.info import Credit, PrivateNames
from structdamage.models.privacy import is_private
from structdamage.storage import digest
from structdamage.taxonomy import split_at_commas
from structdamage.train.examples import Example, Target
from structdamage.train.row_index import RowIndex

LABELLED_BY_A_MODEL = "labelled by a model, and not confirmed"
_FEWEST_BORROWED = 10
IN_THE_BUFFER = "in the buffer between splits"


@dataclass(kw_only=True)
class Selection:
    dataset: Dataset
    index: RowIndex
    configs: list[str]
    target: Target[Any]
    classes: list[str]
    train: list[Example] = field(default_factory=list)
    validation: list[Example] = field(default_factory=list)
    test: list[Example] = field(default_factory=list)
    held_out: list[str] = field(default_factory=list)
    borrowed: bool = False  # the validation rows are from the training split
    dropped: Counter[str] = field(default_factory=Counter)  # rows, by source and reason

    def credits(self) -> list[Credit]:
        """Validation rows shape a model too, through early stopping and its threshold."""
        training_rows = _rows_by_source(self.train)
        own_sources = {example.source for example in (*self.train, *self.validation)}
        credits = []
        for name in sorted({*training_rows, *_rows_by_source(self.validation)}):
            source = self.dataset.info.sources[name]
            credit = Credit(
                name=source.name,
                attribution=source.credit,
                terms=source.terms,
                rows=training_rows[source.name],
                contains=source.contains,
                gave_rows=name in own_sources,
                notice=source.notice,
                evidence=source.evidence,
                doubts=self._doubts(name),
            )
            credits.append(credit)
        return credits

    def _doubts(self, source: str) -> tuple[str, ...]:
        """They are published as they are, so they name no private source that pictures trace to."""
        info = self.dataset.info
        private = self.private_names().sources
        suspicions = [
            replace(each, origin="a private source", origin_license="with stricter terms")
            if each.origin in private
            else each
            for each in info.suspicions
        ]
        return tuple(replace(info, suspicions=suspicions).doubts(source))

    def private_names(self) -> PrivateNames:
        info = self.dataset.info
        sources = {name for name, source in info.sources.items() if is_private(name, source.terms)}
        public_configs = {DEFAULT_CONFIG, *VIEWS}
        public_configs.update(s.config for s in info.sources.values() if s.name not in sources)
        return PrivateNames(
            sources=tuple(sorted(sources)),
            configs=tuple(name for name in self.configs if name not in public_configs),
            dataset=bool(sources),
        )

    def class_rows(self) -> dict[str, dict[str, int]]:
        """The training rows of each source, by class."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for example in self.train:
            counts[example.source].update(self.target.classes_taught(example, self.classes))
        return {source: dict(by_class) for source, by_class in counts.items()}


def _rows_by_source(examples: list[Example]) -> Counter[str]:
    """A row counts for its own source, and for those of its annotations and parent pictures."""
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
    """With `hold_out`, the test is those sources, in all splits but the buffer, and nothing else."""
    check_use(use)
    check_sources(dataset, hold_out)
    shards = dataset.info.select(configs)
    examples = target.read(dataset, shards)
    classes = target.choose_classes(split_at_commas(classes), examples)
    usable = target.usable(examples, classes)
    selection = Selection(
        dataset=dataset,
        index=RowIndex(dataset),
        configs=list(configs) or list(dataset.info.configs())[:1],
        target=target,
        classes=classes,
        held_out=list(hold_out),
        dropped=_unusable(shards, usable),
    )
    for example in usable:
        terms = example.shard.terms
        if not terms.allows(use):
            selection.dropped[f"{example.source}: {terms.license} forbids --use {use}"] += 1
        elif balanced and not example.balanced:
            selection.dropped[f"{example.source}: outside the balanced subset"] += 1
        else:
            _add_to_its_split(selection, example)
    keep_apart(selection, by_relatives=bool(hold_out))
    if not selection.validation:
        _borrow_validation(selection)
    return selection


def _borrow_validation(selection: Selection) -> None:
    """Many official splits have only train and test, and a threshold must not be set on either."""
    groups = defaultdict(list)
    for example in selection.train:
        groups[example.group].append(example)
    wanted = len(selection.train) // 10
    borrowed: list[Example] = []
    for group in sorted(groups, key=digest):
        members = groups[group]
        if len(borrowed) + len(members) <= wanted and not any(each.is_by_model for each in members):
            borrowed += members
    ids = {example.id for example in borrowed}
    rest = [example for example in selection.train if example.id not in ids]
    classes_among = partial(selection.target.classes_among, classes=selection.classes)
    if len(borrowed) >= _FEWEST_BORROWED and classes_among(rest) == classes_among(selection.train):
        selection.train = rest
        selection.validation = borrowed
        selection.borrowed = True


def check_sources(dataset: Dataset, names: Iterable[str]) -> None:
    known = dataset.info.sources
    for name in names:
        if name not in known:
            raise UserError(f"The dataset has no source {name!r}. {suggest(name, known)}")


def check_classes(names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if name not in known:
            raise UserError(f"There is no class {name!r}. {suggest(name, known)}")


def keep_apart(selection: Selection, *, by_relatives: bool) -> None:
    """Drop what would give the test away, and refuse to go on if too little is left.

    `by_relatives` is for a test that is not the dataset's own, which the build kept apart already.
    """
    sources = selection.dataset.info.sources
    tested_sources = {example.source for example in selection.test}
    related = set()
    if by_relatives:
        related = selection.index.relatives.of(example.id for example in selection.test)

    def why_not_to_learn(example: Example) -> str | None:
        repackaged = tested_sources.intersection(sources[example.source].contains)
        if repackaged:
            return f"it repackages {min(repackaged)}, which is tested"
        for name in selection.held_out:
            if example.source in sources[name].contains:
                return f"it is repackaged by {name}, which is tested"
        if example.id in related:
            return "related to a test picture"
        return None

    selection.train = _without(selection, selection.train, why_not_to_learn)
    selection.validation = _without(selection, selection.validation, why_not_to_learn)
    seen_sources = {example.source for example in (*selection.train, *selection.validation)}

    def why_not_to_test(example: Example) -> str | None:
        repackaged = seen_sources.intersection(sources[example.source].contains)
        if repackaged:
            return f"it repackages {min(repackaged)}, which is trained on"
        return None

    selection.test = _without(selection, selection.test, why_not_to_test)
    # A build deals such rows into train, but a held-out source or a fold takes every split.
    selection.validation = _without(selection, selection.validation, _why_no_truth)
    selection.test = _without(selection, selection.test, _why_no_truth)
    _require_training_rows(selection)
    _require_two_classes(selection)
    selection.target.check_training_rows(selection.train, selection.classes)


def _why_no_truth(example: Example) -> str | None:
    return LABELLED_BY_A_MODEL if example.is_by_model else None


def _without(
    selection: Selection, examples: list[Example], why_not: Callable[[Example], str | None]
) -> list[Example]:
    """The examples against which there is no reason. The others are counted as dropped."""
    kept = []
    for example in examples:
        reason = why_not(example)
        if reason:
            selection.dropped[f"{example.source}: {reason}"] += 1
        else:
            kept.append(example)
    return kept


def _unusable(shards: list[Shard], usable: list[Example]) -> Counter[str]:
    """The rows of these shards that are not among the `usable`, by source and reason."""
    rows = Counter[str]()
    for shard in shards:
        if shard.split == BUFFER:
            rows[f"{shard.pixel_source}: {IN_THE_BUFFER}"] += shard.rows
        else:
            rows[f"{shard.pixel_source}: not annotated for this"] += shard.rows
    rows.subtract(f"{example.source}: not annotated for this" for example in usable)
    return Counter({reason: count for reason, count in rows.items() if count})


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


def _require_two_classes(selection: Selection) -> None:
    target = selection.target
    taught = target.classes_among(selection.train, selection.classes)
    if len(taught) > 1 or not target.needs_two_classes:
        return
    message = (
        f"All {len(selection.train):,} training rows are {taught[0]}, and a classifier needs two"
        " classes to tell apart. Add pictures of another class, or choose another --target. The"
        " dataset's card shows how each class is split."
    )
    if selection.dropped:
        message += f" Dropped: {'; '.join(selection.dropped)}."
    raise UserError(message)
