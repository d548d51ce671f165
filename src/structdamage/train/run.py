"""A training run, from selected rows to a folder with weights, results and a card."""

import logging
from pathlib import Path

import pyarrow as pa

from structdamage.cards.model_card import write_model_card
from structdamage.dataset.tables import write_parquet
from structdamage.errors import UserError
from structdamage.models.checkpoint import SEEN, Checkpoint
from structdamage.models.hardware import describe_hardware, for_saving, processes
from structdamage.models.info import MODEL_INFO, ModelInfo
from structdamage.models.network import Predictor
from structdamage.storage import digest
from structdamage.train.evaluation import ChosenTest, choose_test, score
from structdamage.train.examples import Example
from structdamage.train.loop import STATE, STATE_VERSION, Trainer
from structdamage.train.memory import pictures_seen
from structdamage.train.plan import Plan, new_model, require_use
from structdamage.train.selection import Selection

_RUN_KEY = ".run"
log = logging.getLogger(__name__)


def run(plan: Plan, selection: Selection, *, out: Path) -> ModelInfo:
    """Running it again resumes a run that was cut short, and leaves a finished one as it is."""
    task = plan.task
    state = processes()
    with state.main_process_first():
        _claim(out, _run_key(plan, selection))
        if (out / MODEL_INFO).exists():
            finished = Checkpoint(out).info
            require_use(finished.credits, plan.use)
            return finished
        module, info = new_model(plan, selection)
    if state.is_main_process:
        _announce(plan, selection, info)

    # After these, nothing is read of the dataset or of a parent model, which may change meanwhile.
    memory = pictures_seen(selection, plan.parent)
    test = _choose_test(selection, info, memory)
    trainer = Trainer(task, module, info, selection)

    info.steps = trainer.fit(out)
    if state.is_main_process:
        task.save(for_saving(module), info, out)
        write_parquet(out / SEEN, memory.schema, [memory])
    state.wait_for_everyone()

    predictor = Predictor(module, info, is_exact=task.predicts_exactly)
    scored = score(predictor, cache=trainer.cache, test=test, out=out)
    info.results = scored.results  # without the pictures, whose names a push must not send
    info.results["shown"] = _photo_credits(info.results.get("shown", {}), selection)
    info.card = task.card_fields(info)
    if state.is_main_process:
        write_model_card(info, out)
        info.save(out)  # which marks the run as finished
        (out / STATE).unlink()
    state.wait_for_everyone()
    return info


def _run_key(plan: Plan, selection: Selection) -> str:
    """The same for two runs only if one may resume the other."""
    rows = []
    for examples in (selection.train, selection.validation, selection.test):
        rows.append([(example.shard.path, example.id) for example in examples])
    parent = plan.parent.info if plan.parent else None
    return digest(
        STATE_VERSION, plan.recipe, selection.target.name, selection.classes, rows, parent
    )


def _claim(out: Path, key: str) -> None:
    """Marks `out` as this run's. Anything else in it is never overwritten."""
    marker = out / _RUN_KEY
    if marker.is_file() and marker.read_text() == key:
        return
    if out.exists() and not all(map(_is_no_content, out.iterdir())):
        raise UserError(
            f"{out} holds other files, or a run with other rows or settings. Choose another --out."
        )
    out.mkdir(parents=True, exist_ok=True)
    marker.write_text(key)


def _is_no_content(path: Path) -> bool:
    """Finder and Explorer leave their files in any folder that they show."""
    return path.name in (_RUN_KEY, ".DS_Store", "Thumbs.db", "desktop.ini")


def _choose_test(selection: Selection, info: ModelInfo, memory: pa.Table) -> ChosenTest:
    dataset = selection.dataset
    is_official = dataset.info.splits == "official" or all(
        dataset.info.sources[example.source].split == "official" for example in selection.test
    )
    return choose_test(
        selection.test,
        info=info,
        memory=memory,
        index=selection.index,
        # Official splits are for comparison with published scores, so their leaks stay in, counted.
        keep_seen=is_official and not selection.held_out,
    )


def _photo_credits(licences: dict[str, str], selection: Selection) -> list[str]:
    sources = selection.dataset.info.sources
    return [f"{sources[name].credit} ({licence})" for name, licence in licences.items()]


def _announce(plan: Plan, selection: Selection, info: ModelInfo) -> None:
    """Says what the run will learn, from which rows and under what terms."""
    weights = "pretrained weights" if info.recipe.pretrained else "random weights"
    if plan.parent:
        weights = f"the weights of {plan.parent.name}"
    classes = ", ".join(info.classes)
    log.info(f"Training {info.architecture}, from {weights}, to {info.task}: {classes}.")
    log.info(f"Device: {describe_hardware()}.")
    log.info(
        f"Rows: {len(selection.train):,} train, {len(selection.validation):,} validation,"
        f" {len(selection.test):,} test, from {', '.join(selection.configs)}."
    )
    for credit in info.credits:
        rows = f"{credit.rows:,} rows, " if credit.rows else ""
        log.info(f"  {credit.name}: {rows}{credit.terms.license}")
        for doubt in credit.doubts:
            log.info(f"    In doubt: {doubt}")
    for reason, count in selection.dropped.items():
        log.info(f"  Dropped {count:,} rows of {reason}")
    if info.untrained_classes:
        log.info(f"No training row has: {', '.join(info.untrained_classes)}.")
    if selection.borrowed:
        log.info("The rows have no validation split, so a tenth of the training rows stands in.")
    if not selection.validation:
        log.info("Without validation rows there is no early stopping and no calibration.")
    _announce_lacking_classes(selection, info)
    if not info.traced:
        log.info("The dataset was not traced, so crops and versions may leak into the test.")
    may_sell = "may" if info.terms.commercial_use else "may not"
    may_publish = "may" if info.terms.models_shareable else "may not"
    log.info(f"The model {may_sell} be used commercially, and {may_publish} be published.")


def _announce_lacking_classes(selection: Selection, info: ModelInfo) -> None:
    """Now, so that nobody waits for a score that will not come."""

    def lacking_in(examples: list[Example]) -> str:
        present = selection.target.classes_among(examples, info.classes)
        return ", ".join(name for name in info.trained_classes if name not in present)

    lacking = lacking_in(selection.validation)
    if selection.validation and lacking:
        log.info(f"No validation row has: {lacking}. The weights are chosen without regard to it.")
    lacking = lacking_in(selection.test)
    if selection.test and lacking:
        log.info(f"No test row has: {lacking}. There will be scores only for each class.")
