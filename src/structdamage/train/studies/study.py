"""Each paper's baselines as one command, ending in its tables."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from structdamage.cards.render import render
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import DEFAULT_CONFIG
from structdamage.errors import UserError, suggest
from structdamage.models.checkpoint import ModelInfo
from structdamage.models.hardware import processes
from structdamage.models.presets import CLASSIFIERS, PAVEMENTSCAPES
from structdamage.storage import Location
from structdamage.taxonomy import IDS, NAMES
from structdamage.train.run import run
from structdamage.train.selection import Selection, fits, read_examples, select
from structdamage.train.studies.specimens import Table, crackevo_tables

PAPERS = ("structdamage", "nccd-pf", "pavementscapes", "crackevo")
_CLASSIFIED = ("accuracy", "macro_precision", "macro_recall", "macro_f1")
_SEGMENTED = ("pixel_accuracy", "miou", "iou", "tolerant_f1", "ece")


def study(
    paper: str,
    dataset: Location,
    *,
    out: Location,
    models: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    **recipe: Any,
) -> dict[str, Table]:
    """Writes out/results.md. Finished runs are not repeated, so running it again resumes."""
    if paper not in PAPERS:
        raise UserError(f"There is no paper {paper!r}. {suggest(paper, PAPERS)}")
    opened, folder = Dataset(dataset), Path(out)
    recipe = {key: value for key, value in recipe.items() if value is not None}

    def rows(target: str, classes: Sequence[str] = (), balanced: bool = False) -> Selection:
        return select(opened, target, classes, configs or [paper], use, balanced=balanced)

    def table(selection: Selection, names: Sequence[str], **defaults: Any) -> Table:
        runs = (
            run(selection, defaults | recipe | {"model": n}, folder / _slug(n), use) for n in names
        )
        return [_table_row(name, info) for name, info in zip(names, runs)]

    if paper == "structdamage":
        tables = {
            "Surface classes, balanced subset": table(
                rows("surface", balanced=True), models or list(CLASSIFIERS)
            )
        }
    elif paper == "nccd-pf":
        tables = {
            "Segmentation": table(rows("mask"), models or ["unet"], image_size=224),
            "Classification": table(rows("damaged"), ["MobileNetV2"]),
        }
    elif paper == "pavementscapes":
        drawn = {
            IDS[name] for shard in opened.info.select(configs or [paper]) for name in shard.classes
        }
        selection = rows("mask", [NAMES[class_id] for class_id in sorted(drawn)])
        tables = {
            "Segmentation": table(
                selection, models or list(PAVEMENTSCAPES), loss="gdice", image_size=512
            )
        }
    else:
        own = rows("mask")
        public = (
            [] if DEFAULT_CONFIG in own.configs else opened.info.configs().get(DEFAULT_CONFIG, [])
        )
        shards = [shard for shard in public if shard.split == "train" and shard.terms.allows(use)]
        auxiliary = [
            e for e in read_examples(opened, shards, "mask") if fits(e, "mask", own.classes)
        ]
        tables = crackevo_tables(
            own, auxiliary, recipe | {"model": next(iter(models), None)}, folder
        )
    if processes().is_main_process:
        text = render("study.md", paper=paper, tables=tables, synthetic=opened.info.synthetic)
        (folder / "results.md").write_bytes(text.encode())
    return tables


def _slug(name: str) -> str:
    return re.sub(r"[^\w.-]+", "-", name).strip("-.").lower()


def _table_row(name: str, info: ModelInfo) -> dict[str, Any]:
    results, metrics = info.results, info.results.get("metrics", {})
    row = {"model": name, "weights": "pretrained" if info.recipe.pretrained else "random"}
    if info.task == "classify":
        baseline = results.get("source_only", {}).get("accuracy")
        return (
            row
            | {key: metrics.get(key) for key in _CLASSIFIED}
            | {"source_only_accuracy": baseline}
        )
    per_class = {
        f"iou_{c}": results.get("per_class", {}).get(c, {}).get("iou") for c in info.classes
    }
    size = {key: results.get(key) for key in ("flops_per_crop", "parameters")}
    return row | {key: metrics.get(key) for key in _SEGMENTED} | size | per_class
