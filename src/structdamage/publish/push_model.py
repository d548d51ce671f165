"""Publish a trained model, if the terms of what it was made from allow it."""

import json
import logging
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from structdamage.cards.model_card import write_model_card
from structdamage.dataset.info import CARD
from structdamage.dataset.reader import Dataset
from structdamage.dataset.source import DEFAULT_CONFIG
from structdamage.errors import UserError
from structdamage.models.checkpoint import CONFIG, PREPROCESSOR, SEEN, WEIGHTS, Checkpoint
from structdamage.models.format_1 import FORMAT_1_PICTURES
from structdamage.models.info import MODEL_INFO, ModelInfo, decode_model_info
from structdamage.models.seen import key_of, read_seen, write_public
from structdamage.publish.public_model import public_info
from structdamage.storage import digest

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository

log = logging.getLogger(__name__)


class PushedModel(NamedTuple):
    commit: str | None  # None for a dry run
    sizes_bytes: dict[str, int]  # of each file


def push_model(
    folder: Path, repository: str, private: bool, tag: str | None, dry_run: bool
) -> PushedModel:
    """One commit. A dry run lists what would be sent, without contacting the Hub."""
    checkpoint = Checkpoint(folder)
    if not private:
        _require_shareable(checkpoint.info)
    info = public_info(checkpoint.info)
    if not dry_run and not checkpoint.info.dataset_repository:
        info.dataset_repository = _published_dataset(checkpoint, repository)
    with tempfile.TemporaryDirectory() as scratch:
        files = _files_to_send(checkpoint, info, repository=repository, scratch=Path(scratch))
        sizes_bytes = {name: path.stat().st_size for name, path in files.items()}
        if dry_run:
            return PushedModel(None, sizes_bytes)
        from structdamage.hub.repository import Repository

        target = Repository(repository, "model", private=private)
        target.require_ours(MODEL_INFO)
        optional = _earlier_pictures(target) | ({PREPROCESSOR} & set(target.files))
        stale = optional - files.keys()
        commit = target.commit(files, stale, f"Release {digest(info)}", tag=tag)
        return PushedModel(commit, sizes_bytes)


def _require_shareable(info: ModelInfo) -> None:
    blocking = [credit for credit in info.credits if not credit.terms.models_shareable]
    if blocking:
        names = ", ".join(f"{credit.name} ({credit.terms.license})" for credit in blocking)
        raise UserError(
            f"The model was made from {names}, whose terms are unknown or do not allow sharing"
            " models. Push it with --private, or train again with --use redistribute."
        )


def _published_dataset(checkpoint: Checkpoint, repository: str) -> str:
    """ORG/structdamage, if it holds every shareable picture that the model has seen; else "".

    A local build does not know where it was pushed, and that is where `make release` puts it.
    """
    from structdamage.hub.access import head_commit

    organisation, _, _ = repository.partition("/")
    name = f"{organisation}/{DEFAULT_CONFIG}"
    seen = read_seen(checkpoint).to_pylist()
    keys = {picture["key"] for picture in seen if picture["redistributable"]}
    try:
        dataset = Dataset(name, commit=head_commit(name, "dataset"))
        entries = dataset.manifest("id", "source_sha256").to_pylist()
    except UserError:
        entries = []
    published = {key_of(entry["id"], entry["source_sha256"], stored=keys) for entry in entries}
    if keys and keys <= published:
        return name
    log.info(f"The card links to no dataset, since the model's rows were not found in {name}.")
    return ""


def _files_to_send(
    checkpoint: Checkpoint, info: ModelInfo, *, repository: str, scratch: Path
) -> dict[str, Path]:
    """By their names on the Hub. Those that differ from the folder's are written to `scratch`."""
    write_model_card(info, scratch, repository)
    write_public(checkpoint, scratch / SEEN)
    info.save(scratch)
    files = {name: scratch / name for name in (CARD, SEEN, MODEL_INFO)}
    files[WEIGHTS] = checkpoint.file(WEIGHTS)
    files[CONFIG] = checkpoint.file(CONFIG)
    if Path(checkpoint.name, PREPROCESSOR).exists():
        files[PREPROCESSOR] = checkpoint.file(PREPROCESSOR)
    if info.classes != checkpoint.info.classes:
        config = json.loads(files[CONFIG].read_bytes()) | {"label_names": info.classes}
        files[CONFIG] = scratch / CONFIG
        files[CONFIG].write_bytes(json.dumps(config, indent=1).encode())
    for picture in info.card.pictures:
        path = Path(checkpoint.name, picture.file)
        if path.exists():  # a model that was not tested has none
            files[picture.file] = path
    return files


def _earlier_pictures(target: "Repository") -> set[str]:
    """Those of the model that this push replaces, which may show photos that are now withdrawn."""
    from structdamage.hub.access import download

    if MODEL_INFO not in target.files:
        return set()
    description = download(target.name, "model", MODEL_INFO, commit=target.head).read_bytes()
    try:
        earlier = decode_model_info(description, target.name)
    except UserError:
        # Pushing again is the way to mend a damaged description, so it must not fail on one.
        return set(FORMAT_1_PICTURES)
    return {picture.file for picture in earlier.card.pictures}
