"""Publish a built dataset or a trained model. Nothing restricted leaves by default."""

import re
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import INFO, Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError, suggest
from structdamage.models.checkpoint import MODEL_INFO
from structdamage.publish.push_model import push_model
from structdamage.publish.release import Part, describe
from structdamage.storage import Location, digest

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository


class Withheld(msgspec.Struct):
    sources: list[str]
    config: str
    license: str
    rows: int


class PushResult(msgspec.Struct):
    repository: str
    commit: str | None  # None for a dry run
    files: dict[str, int]  # name -> bytes
    rows: dict[str, int] = {}  # by config
    withheld: list[Withheld] = []


def push(
    folder: Location,
    repository: str,
    *,
    private: bool = False,
    tag: str | None = None,
    dry_run: bool = False,
    configs: Sequence[str] = (),
    include_restricted: bool = False,
    remove: Sequence[str] = (),
) -> PushResult:
    """One atomic commit. A dry run lists what would be sent, without contacting the Hub."""
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", repository):
        raise UserError(f"{repository} is no repository name. Write ORG/NAME.")
    if include_restricted and not private:
        raise UserError("--include-restricted needs --private as well.")
    if Path(folder, MODEL_INFO).is_file():
        return PushResult(repository, *push_model(Path(folder), repository, private, tag, dry_run))
    if not DatasetFolder(Path(folder)).file(INFO).is_file():
        raise UserError(f"{folder} is neither a built dataset nor a trained model.")
    dataset = Dataset(Path(folder))
    built = sorted({shard.config for shard in dataset.info.shards})
    for name in set(configs) - set(built):
        raise UserError(
            f"--config {name}: only whole configs can be pushed. {suggest(name, built)}"
        )
    chosen = [shard for shard in dataset.info.shards if shard.config in (configs or built)]
    sent = [shard for shard in chosen if include_restricted or shard.terms.redistributable]
    held = [shard for shard in chosen if shard not in sent]
    if not sent:
        names = ", ".join(sorted({name for shard in held for name in shard.sources}))
        raise UserError(
            f"No row of {names} may be passed on. State the licence or a permission in source.toml"
            " and build again, or push with --private --include-restricted."
        )
    withheld = Counter[str]()
    for shard in held:
        withheld[shard.sources[0]] += shard.rows
    with tempfile.TemporaryDirectory() as scratch:
        parts = [Part(dataset, sent, include_restricted)]
        files, stale, commit = parts[0].scrub(Path(scratch)), set[str](), None
        if not dry_run:
            from structdamage.hub.repository import Repository

            target = Repository(repository, "dataset", private)
            target.require_ours(INFO)
            if INFO in target.files:
                replaced = {shard.config for shard in chosen}
                parts.append(rest := _rest_on_hub(target, replaced, sent, remove))
                earlier = rest.dataset.info
                withheld |= {
                    n: r
                    for n, r in earlier.withheld.items()
                    if earlier.sources[n].config not in replaced
                }
                stale = {s.path for s in earlier.shards} - {
                    s.path for part in parts for s in part.shards
                }
        files |= describe(parts, withheld, repository, Path(scratch))
        sizes = {name: path.stat().st_size for name, path in files.items()}
        if not dry_run:
            # A shard's name tells its content, so one that is there needs no hashing either.
            new = {
                n: p for n, p in files.items() if n not in target.files or not n.startswith("data/")
            }
            message = f"Release {digest(files[INFO].read_bytes())}"
            commit = target.commit(new, stale, message, tag)
    rows = {
        name: sum(s.rows for s in sent if s.config == name)
        for name in sorted({s.config for s in sent})
    }
    return PushResult(repository, commit, sizes, rows, _summary(held))


def _rest_on_hub(
    target: "Repository", replaced: set[str], sent: list[Shard], remove: Sequence[str]
) -> Part:
    """What stays of the earlier revision: the configs that this push does not replace."""
    remote = Dataset(target.name, target.head)
    staying = [
        shard
        for shard in remote.info.shards
        if shard.config not in replaced
        and (target.is_private or shard.terms.redistributable)
        and not set(shard.sources) & set(remove)
    ]
    after = {shard.sources[0] for shard in (*sent, *staying)}
    for name in sorted({shard.sources[0] for shard in remote.info.shards} - after - set(remove)):
        raise UserError(
            f"This push would drop the source {name} from {target.name}. Build it into the dataset"
            f" under terms that allow sharing, or confirm with --remove {name}."
        )
    return Part(remote, staying, target.is_private)


def _summary(held: list[Shard]) -> list[Withheld]:
    rows = Counter[tuple[tuple[str, ...], str, str]]()
    for shard in held:
        rows[shard.sources, shard.config, shard.terms.license] += shard.rows
    return [Withheld(list(names), config, terms, n) for (names, config, terms), n in rows.items()]
