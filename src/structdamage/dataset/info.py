"""`structdamage.json`: what a dataset holds. The card, the audit and a push all start from it."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Literal, TypeVar

import msgspec

from structdamage.dataset.source import DEFAULT_CONFIG, Source
from structdamage.dataset.views import BALANCED, COMMERCIAL, SPLITS, TASK_COLUMNS
from structdamage.errors import UserError, suggest
from structdamage.licenses.terms import Terms

T = TypeVar("T")
FORMAT_VERSION = 3
INFO = "structdamage.json"
CARD = "README.md"
ATTRIBUTION = "ATTRIBUTION.md"
MANIFEST = "manifest.parquet"
FINGERPRINTS = "fingerprints.parquet"
LINKS = "links.parquet"
FORMER_SPLITS = "former-splits.parquet"  # never pushed
CORRECTIONS = "corrections.parquet"  # never pushed
SplitMode = Literal["grouped", "official"]
_SHARD_PATH = r"data/[\w-]+/\w+/[\w-]+\.parquet"
_NAME_DIGITS = 16  # of a shard's checksum


class Shard(msgspec.Struct, frozen=True):
    """A Parquet file whose rows share their split, sources, terms and kinds of annotation."""

    path: str
    config: str
    split: str
    sources: tuple[str, ...]  # its own; then those of carried annotations and of parent pictures
    terms: Terms
    tasks: tuple[str, ...]
    rows: int
    surfaces: dict[str, int]  # rows of each
    damage_types: dict[str, int]  # rows of each
    classes: tuple[str, ...]  # that its boxes or masks hold or were drawn for
    size_bytes: int = msgspec.field(default=0, name="size")
    sha256: str = ""  # of the file; format version 1 has none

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
    by_model: int = 0  # among the kept
    corrections: dict[str, int] = {}  # rows, by the action


class Leak(msgspec.Struct, frozen=True):
    """How much of an official held-out split its own training split gives away."""

    source: str
    split: str
    images: int
    copies: int
    related: int  # no copy, but tied to a training image by links or names
    overlapping: int = 0  # those of the related that share pixels with a training image


class ClassSplit(msgspec.Struct, frozen=True):
    """How one class of one source is dealt."""

    source: str
    name: str
    rows: dict[str, int]  # in each split
    problem: str | None = None  # why it is not near 80/10/10, and what to do


class Suspicion(msgspec.Struct, frozen=True):
    """Much of a source traces to another one with stricter terms."""

    source: str
    origin: str
    origin_license: str
    traced: int
    pictures: int

    def __str__(self) -> str:
        return (
            f"The licence claim of {self.source} is suspect: {self.traced:,} of its"
            f" {self.pictures:,} pictures trace to {self.origin} ({self.origin_license})."
            " Those carry its terms, and the others may be from it too."
        )


class Tracing(msgspec.Struct, frozen=True):
    """How the rows were traced. A later build traces only what this does not cover."""

    method: str
    depths: dict[str, int]  # the finest reduction at which each source was described


class Info(msgspec.Struct, kw_only=True):
    """The description of a whole dataset."""

    format_version: int = FORMAT_VERSION
    libraries: dict[str, str]
    splits: SplitMode
    sources: dict[str, Source]
    tallies: dict[str, Tally]
    leaks: list[Leak]
    shards: list[Shard]
    tracing: Tracing | None = None  # None: crops and versions were not searched for
    class_splits: list[ClassSplit] = []
    hint_limits: dict[str, float] = {}  # the share of a class that hints could join, if lowered
    suspicions: list[Suspicion] = []
    withheld: dict[str, int] = {}  # rows of each source that a push left out
    repository: str = ""

    @property
    def synthetic(self) -> bool:
        return any(source.synthetic for source in self.sources.values())

    def doubts(self, source: str) -> list[str]:
        """What speaks against a source's licence."""
        traced = [str(suspicion) for suspicion in self.suspicions if suspicion.source == source]
        return [*self.sources[source].conflicts, *traced]

    def configs(self) -> dict[str, list[Shard]]:
        """Each config and view that has rows; the default comes first."""
        configs: dict[str, list[Shard]] = {DEFAULT_CONFIG: []}
        for shard in sorted(self.shards, key=lambda shard: shard.config):
            configs.setdefault(shard.config, []).append(shard)
        default = configs[DEFAULT_CONFIG]
        configs[COMMERCIAL] = [shard for shard in default if shard.terms.commercial_use]
        for task in TASK_COLUMNS:
            configs[task] = [shard for shard in default if task in shard.tasks]
        # Before it was a view, a source could choose that name for a config.
        configs.setdefault(BALANCED, [shard for shard in default if BALANCED in shard.tasks])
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


def shard_path(stem: str, sha256: str) -> str:
    """A shard is named after its bytes. `stem` is data/CONFIG/SPLIT/SOURCE."""
    return f"{stem}-{sha256[:_NAME_DIGITS]}.parquet"


def is_shard_path(path: str) -> bool:
    """Whether `shard_path` could have given it. Users may keep other files beside the shards."""
    stem, _, ending = path.rpartition("-")
    has_digest = re.fullmatch(rf"[0-9a-f]{{{_NAME_DIGITS}}}\.parquet", ending)
    return bool(has_digest and re.fullmatch(_SHARD_PATH, f"{stem}.parquet"))


def rows_by_split(shards: Iterable[Shard]) -> dict[str, int]:
    counts = Counter[str]()
    for shard in shards:
        counts[shard.split] += shard.rows
    return {split: counts[split] for split in SPLITS if counts[split]}


def restricted_rows(shards: Iterable[Shard]) -> int:
    """How many may not be passed on."""
    return sum(shard.rows for shard in shards if not shard.terms.redistributable)


def source_names(shards: Iterable[Shard]) -> set[str]:
    """Every source whose terms these shards carry."""
    return {name for shard in shards for name in shard.sources}
