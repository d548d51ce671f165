"""Publish a trained model, if the terms of what it was made from allow it."""

import tempfile
from pathlib import Path

from structdamage.cards.model_card import PICTURES, write_model_card
from structdamage.dataset.info import CARD
from structdamage.errors import UserError
from structdamage.models.checkpoint import CONFIG, MODEL_INFO, SEEN, WEIGHTS, Checkpoint
from structdamage.models.seen import write_public
from structdamage.storage import digest


def push_model(
    folder: Path, repository: str, private: bool, tag: str | None, dry_run: bool
) -> tuple[str | None, dict[str, int]]:
    """Returns the commit, and the size of each file."""
    checkpoint = Checkpoint(folder)
    info = checkpoint.info
    if not private and (blocking := [c for c in info.credits if not c.terms.models_shareable]):
        names = ", ".join(f"{credit.name} ({credit.terms.license})" for credit in blocking)
        raise UserError(
            f"The model was made from {names}, whose terms are unknown or do not allow sharing"
            " models. Push it with --private, or train again with --use redistribute."
        )
    with tempfile.TemporaryDirectory() as scratch:
        write_model_card(info, Path(scratch), repository)
        write_public(checkpoint, Path(scratch, SEEN))
        files = {name: Path(scratch, name) for name in (CARD, SEEN)}
        files |= {name: checkpoint.file(name) for name in (CONFIG, WEIGHTS, MODEL_INFO)}
        files |= {name: folder / name for name in PICTURES[info.task] if (folder / name).exists()}
        sizes = {name: path.stat().st_size for name, path in files.items()}
        if dry_run:
            return None, sizes
        from structdamage.hub.repository import Repository

        target = Repository(repository, "model", private)
        target.require_ours(MODEL_INFO)
        stale = {name for names in PICTURES.values() for name in names} - files.keys()
        return target.commit(files, stale, f"Release {digest(info)}", tag), sizes
