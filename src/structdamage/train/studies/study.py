"""Each paper's baselines as one command, ending in its tables."""

from collections.abc import Sequence
from pathlib import Path

from structdamage.cards.render import render
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError, suggest
from structdamage.inference.tables import Table
from structdamage.models.hardware import processes
from structdamage.models.recipe import Recipe
from structdamage.storage import Location
from structdamage.train.studies import (
    crackevo,
    generalisation,
    nccd_pf,
    pavementscapes,
    structdamage_paper,
)
from structdamage.train.studies.baselines import NOTE, Study, Tables

_GENERALISATION = "generalisation"
PAPERS = {
    "structdamage": structdamage_paper.tables,
    "nccd-pf": nccd_pf.tables,
    "pavementscapes": pavementscapes.tables,
    "crackevo": crackevo.tables,
    _GENERALISATION: generalisation.tables,
}


def study(
    paper: str,
    dataset: Location,
    *,
    out: Location,
    models: Sequence[str] = (),
    configs: Sequence[str] = (),
    use: str | None = None,
    tasks: Sequence[str] = (),
    hold_out: Sequence[str] = (),
    validation_only: bool = False,
    pretrained: bool = True,
    loss: str | None = None,
    image_size: int | None = None,
    batch_size: int | None = None,
    epochs: int | None = None,
    max_steps: int | None = None,
    learning_rate: float | None = None,
    patience: int = 5,
    seed: int = 0,
    compile: bool | None = None,
    cuda_graphs: bool | None = None,
) -> Tables:
    """Run all the baselines of one paper, and write its tables to results.md.

    Finished runs are not repeated, so calling it again resumes. A setting that is left as None
    is the paper's, or else the task's.

    Args:
        paper: "structdamage", "nccd-pf", "pavementscapes" or "crackevo"; or "generalisation", which
            holds out each source in turn.
        dataset: A built folder, or ORG/NAME on the Hub.
        out: The folder for results.md, and for a folder of each run.
        models: The models to compare, in place of the paper's. CrackEvo and generalisation take
            only the first.
        configs: The configs or views to take rows from. By default the one named `paper`, or for
            generalisation the dataset's first.
        use: "commercial" or "redistribute": the use that the rows must allow.
        tasks: For generalisation: "classify", "segment" or "detect". By default all three.
        hold_out: For generalisation: the sources to hold out. By default each.
        validation_only: For generalisation: test on a held-out source's validation rows alone, to
            choose a recipe without a look at the others.
        pretrained: Start from pretrained weights, where there are any.
        loss: Of the segmenters, as in `train_segmenter`.
        image_size: The side of the models' input, in pixels.
        batch_size: For each process.
        epochs: The length of each run.
        max_steps: The length of each run in steps, in place of `epochs`.
        learning_rate: At its peak. By default each architecture's.
        patience: Stop a run after this many validations without progress.
        seed: For the first weights, the order of the rows, augmentation and dropout.
        compile: Use `torch.compile`.
        cuda_graphs: On one GPU, replay each step as a CUDA graph.

    Returns:
        The tables by title, each a list of lines. A line whose test lacked a class has None for
        its overall scores, and a "note".

    Raises:
        UserError: If the paper is unknown, the dataset lacks its rows, or a run fails as in
            `train_model`.
    """
    if paper not in PAPERS:
        raise UserError(f"There is no paper {paper!r}. {suggest(paper, PAPERS)}")
    is_a_paper = paper != _GENERALISATION
    if is_a_paper and (tasks or hold_out or validation_only):
        raise UserError("--task, --hold-out and --validation-only are only for generalisation.")
    if is_a_paper:
        configs = configs or [paper]
    recipe = Recipe(
        pretrained=pretrained,
        loss=loss,
        image_size=image_size,
        batch_size=batch_size,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        compile=compile,
        cuda_graphs=cuda_graphs,
    )
    asked = Study(
        dataset=Dataset(dataset),
        configs=configs,
        use=use,
        models=models,
        recipe=recipe,
        out=Path(out),
        tasks=tasks,
        hold_out=hold_out,
        validation_only=validation_only,
    )
    tables = {title: _with_same_columns(table) for title, table in PAPERS[paper](asked).items()}
    if processes().is_main_process:
        text = render(
            "study.md",
            paper=paper,
            is_a_paper=is_a_paper,
            pictures=sorted(path.name for path in asked.out.glob("*.png")),
            tables=tables,
            synthetic=asked.dataset.info.synthetic,
        )
        (asked.out / "results.md").write_bytes(text.encode())
    return tables


def _with_same_columns(table: Table) -> Table:
    """Only a line whose test lacked a class has a note, which comes last."""
    columns = list(dict.fromkeys(column for line in table for column in line))
    columns.sort(key=lambda column: column == NOTE)
    return [{column: line.get(column) for column in columns} for line in table]
