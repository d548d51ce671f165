"""Score a trained model on rows that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import LABELLED_SPLITS
from structdamage.errors import UserError, suggest
from structdamage.models.architectures import load
from structdamage.models.checkpoint import Checkpoint, ModelInfo
from structdamage.models.hardware import processes
from structdamage.storage import Location
from structdamage.train.memory import reasons_to_leave_out
from structdamage.train.pixels import PixelCache
from structdamage.train.selection import Example, check_sources, fits, read_examples
from structdamage.train.tasks.classify import Classify
from structdamage.train.tasks.segment import Segment


def job_for(
    info: ModelInfo,
    dataset: Dataset,
    others: list[Example],
    train: Sequence[Example] = (),
    validation: Sequence[Example] = (),
) -> Classify | Segment:
    """The task, with the pictures of all these rows decoded."""
    is_classifier = info.task == "classify"
    with processes().local_main_process_first():
        cache = PixelCache(
            dataset, [*train, *validation, *others], info.image_size if is_classifier else None
        )
    return (Classify if is_classifier else Segment)(info, cache, list(train), list(validation))


def evaluate(
    model: Location,
    dataset: Location,
    *,
    configs: Sequence[str] = (),
    split: str = "test",
    sources: Sequence[str] = (),
    keep_seen: bool = False,
    out: Location | None = None,
) -> dict[str, Any]:
    """Metrics, with plots in `out` (by default MODEL/evaluation). `split` may be "all"."""
    if split not in (*LABELLED_SPLITS, "all"):
        raise UserError(f"There is no split {split!r}. {suggest(split, [*LABELLED_SPLITS, 'all'])}")
    checkpoint, opened = Checkpoint(model), Dataset(dataset)
    info = checkpoint.info
    check_sources(opened, sources)
    # By default the configs that it was trained on, or wherever the named sources are.
    configs = configs or [opened.info.sources[name].config for name in sources]
    configs = configs or [name for name in info.configs if name in opened.info.configs()]
    shards = [
        shard
        for shard in opened.info.select(configs)
        if split in (shard.split, "all") and (not sources or shard.sources[0] in sources)
    ]
    examples = [
        e for e in read_examples(opened, shards, info.target) if fits(e, info.target, info.classes)
    ]
    folder = Path(out) if out else Path("" if checkpoint.commit else model, "evaluation")
    unfit = sum(shard.rows for shard in shards) - len(examples)
    result = score(checkpoint, load(checkpoint), opened, examples, keep_seen, folder)
    result["left_out"] |= {"not annotated for the model's classes": unfit} if unfit else {}
    if not result["images"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in result["left_out"].items())
        raise UserError(
            f"No row of the split {split} is left to evaluate on ({reasons or 'it has none'})."
        )
    return {"split": split, **result, "plots": str(folder)}


def score(
    checkpoint: Checkpoint,
    module: torch.nn.Module,
    dataset: Dataset,
    examples: list[Example],
    keep_seen: bool,
    out: Path,
) -> dict[str, Any]:
    reasons = reasons_to_leave_out(checkpoint, dataset, examples)
    counts = dict(Counter(filter(None, reasons)))
    examples = [example for example, reason in zip(examples, reasons) if keep_seen or not reason]
    result = {
        "images": len(examples),
        "groups": len({example.group for example in examples}),
        "left_out": {} if keep_seen else counts,
        "kept_although": counts if keep_seen else {},
    }
    if examples:
        out.mkdir(parents=True, exist_ok=True)
        result |= job_for(checkpoint.info, dataset, examples).evaluate(module, examples, out)
    return result
