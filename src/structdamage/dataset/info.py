"""`structdamage.json`: what a dataset holds. The card, the audit and a push all start from it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypeVar

import msgspec

from structdamage.dataset.source import DEFAULT_CONFIG, Source
from structdamage.dataset.views import COMMERCIAL, SPLITS, TASK_COLUMNS
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import Terms

T = TypeVar("T")
FORMAT_VERSION = 1  # of datasets and of models
INFO = "structdamage.json"
CARD = "README.md"
ATTRIBUTION = "ATTRIBUTION.md"
MANIFEST = "manifest.parquet"
FINGERPRINTS = "fingerprints.parquet"
SplitMode = Literal["grouped", "official"]
_SHARD_PATH = r"data/[\w-]+/\w+/[\w-]+\.parquet"


class Shard(msgspec.Struct, frozen=True):
    """A Parquet file whose rows share their split, sources, terms and kinds of annotation."""

    path: str
    config: str
    split: str
    sources: tuple[str, ...]  # of the pixels, then of annotations that were carried over
    terms: Terms
    tasks: tuple[str, ...]
    rows: int
    surfaces: dict[str, int]  # rows of each
    damage_types: dict[str, int]  # rows of each
    classes: tuple[str, ...]  # that its boxes or masks hold or were drawn for
    size_bytes: int = msgspec.field(default=0, name="size")

    @property
    def pixel_source(self) -> str:
        return self.sources[0]


class Tally(msgspec.Struct):
    """What became of one source's files."""

    kept: int = 0
    merged: int = 0
    repaired: int = 0  # among the kept
    rejected: int = 0
    skipped: int = 0  # files that are no images


class Leak(msgspec.Struct, frozen=True):
    """How much of an official held-out split its own training split gives away."""

    source: str
    split: str
    images: int
    copies: int
    related: int  # no copy, but in a group with a training image


class Info(msgspec.Struct, kw_only=True):
    """The description of a whole dataset."""

    format_version: int = FORMAT_VERSION
    libraries: dict[str, str]
    splits: SplitMode
    sources: dict[str, Source]
    tallies: dict[str, Tally]
    leaks: list[Leak]
    shards: list[Shard]
    withheld: dict[str, int] = {}  # rows of each source that a push left out
    repository: str = ""

    @property
    def synthetic(self) -> bool:
        return any(source.synthetic for source in self.sources.values())

    def configs(self) -> dict[str, list[Shard]]:
        """Each config and view that has rows; the default comes first."""
        configs: dict[str, list[Shard]] = {DEFAULT_CONFIG: []}
        for shard in sorted(self.shards, key=lambda shard: shard.config):
            configs.setdefault(shard.config, []).append(shard)
        default = configs[DEFAULT_CONFIG]
        configs[COMMERCIAL] = [shard for shard in default if shard.terms.commercial_use]
        for task in TASK_COLUMNS:
            configs[task] = [shard for shard in default if task in shard.tasks]
        return {name: shards for name, shards in configs.items() if shards}

    def select(self, configs: Iterable[str] = ()) -> list[Shard]:
        """The shards of these configs or views; without any, of the one that loads by default."""
        known = self.configs()
        names = list(configs) or list(known)[:1]
        by_path: dict[str, Shard] = {}  # views overlap
        for name in names:
            if name not in known:
                raise UserError(f"The dataset has no config {name!r}. {suggest(name, known)}")
            by_path.update({shard.path: shard for shard in known[name]})
        return list(by_path.values())

    def encode(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self), indent=1) + b"\n"


class _Version(msgspec.Struct):
    format_version: int


def decode_versioned(data: bytes, kind: type[T], where: str) -> T:
    """Decode JSON unless its format is newer than ours. `where` names the file in errors."""
    try:
        version = msgspec.json.decode(data, type=_Version).format_version
        if version > FORMAT_VERSION:
            raise UserError(
                f"{where} has format version {version}. Upgrade structdamage to open it."
            )
        return msgspec.json.decode(data, type=kind)
    except msgspec.DecodeError as error:
        raise UserError(f"{where} is damaged ({error}). Restore it, or make it anew.") from error


def decode_info(data: bytes, where: str) -> Info:
    info = decode_versioned(data, Info, where)
    for shard in info.shards:
        if not re.fullmatch(_SHARD_PATH, shard.path):
            raise UserError(f"{where} names a file outside the dataset: {shard.path}.")
    return info


def rows_by_split(shards: Iterable[Shard]) -> dict[str, int]:
    counts = Counter[str]()
    for shard in shards:
        counts[shard.split] += shard.rows
    return {split: counts[split] for split in SPLITS if counts[split]}


def source_names(shards: Iterable[Shard]) -> set[str]:
    """Every source whose pixels or annotations these shards hold."""
    return {name for shard in shards for name in shard.sources}
