"""Score a trained model on rows that it has not seen."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import LABELLED_SPLITS
from structdamage.errors import UserError, suggest
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import ModelInfo
from structdamage.models.network import Predictor
from structdamage.storage import Location
from structdamage.train.examples import Example
from structdamage.train.memory import reasons_to_leave_out
from structdamage.train.selection import check_sources
from structdamage.train.task import task_named

_SPLITS = (*LABELLED_SPLITS, "all")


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
    """Score a trained model, leaving out the pictures that it was trained on.

    Args:
        model: A trained folder, or ORG/NAME on the Hub.
        dataset: A built folder, or ORG/NAME on the Hub.
        configs: The configs or views to take rows from. By default those that hold `sources`,
            or else those that the model was trained on.
        split: "train", "validation", "test" or "all".
        sources: Only the rows of these sources.
        keep_seen: Score the training pictures, their copies and their groups too.
        out: The folder for plots. By default MODEL/evaluation, or ./evaluation for a model on
            the Hub.

    Returns:
        Plain data: the counts of "images" and "groups", the rows "left_out" or "kept_although"
        by reason, the "metrics", the task's tables such as "per_class" and "per_source", and
        the folder of the "plots".

    Raises:
        UserError: If the model, the dataset or a name is unknown, or no row is left to score.
    """
    if split not in _SPLITS:
        raise UserError(f"There is no split {split!r}. {suggest(split, _SPLITS)}")
    checkpoint = Checkpoint(model)
    info = checkpoint.info
    task = task_named(info.task)
    opened = Dataset(dataset)
    check_sources(opened, sources)

    configs = configs or _default_configs(opened, info, sources)
    shards = _shards(opened, configs=configs, split=split, sources=sources)
    target = task.target_named(info.target)
    examples = target.usable(target.read(opened, shards), info.classes)
    folder = Path(out) if out else _default_folder(checkpoint)
    results = score(
        task.predictor(checkpoint),
        checkpoint=checkpoint,
        dataset=opened,
        examples=examples,
        keep_seen=keep_seen,
        out=folder,
    )
    left_out = results["left_out"]
    not_annotated = sum(shard.rows for shard in shards) - len(examples)
    if not_annotated:
        left_out["not annotated for the model's classes"] = not_annotated
    if not results["images"]:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in left_out.items())
        raise UserError(
            f"No row of the split {split} is left to evaluate on ({reasons or 'it has none'})."
        )
    return {"split": split, **results, "plots": str(folder)}


def score(
    predictor: Predictor,
    *,
    checkpoint: Checkpoint,
    dataset: Dataset,
    examples: list[Example],
    keep_seen: bool,
    out: Path,
) -> dict[str, Any]:
    """What was scored and what left out, and the task's results if any example is left."""
    reasons = reasons_to_leave_out(checkpoint, dataset, examples)
    seen = dict(Counter(reason for reason in reasons if reason))
    if not keep_seen:
        examples = [example for example, reason in zip(examples, reasons) if not reason]
    results = {
        "images": len(examples),
        "groups": len({example.group for example in examples}),
        "left_out": {} if keep_seen else seen,
        "kept_although": seen if keep_seen else {},
    }
    if examples:
        out.mkdir(parents=True, exist_ok=True)
        task = task_named(checkpoint.info.task)
        cache = task.cache(dataset, examples, checkpoint.info)
        results |= task.evaluate(predictor, cache, examples, out=out)
    return results


def _default_configs(dataset: Dataset, info: ModelInfo, sources: Sequence[str]) -> list[str]:
    if sources:
        return [dataset.info.sources[name].config for name in sources]
    return [name for name in info.configs if name in dataset.info.configs()]


def _shards(
    dataset: Dataset, *, configs: Sequence[str], split: str, sources: Sequence[str]
) -> list[Shard]:
    shards = dataset.info.select(configs)
    if split != "all":
        shards = [shard for shard in shards if shard.split == split]
    if sources:
        shards = [shard for shard in shards if shard.sources[0] in sources]
    return shards


def _default_folder(checkpoint: Checkpoint) -> Path:
    if checkpoint.commit:
        return Path("evaluation")
    return Path(checkpoint.name, "evaluation")
