"""What every stage of a build works with."""

from dataclasses import dataclass, field
from typing import Self

from structdamage.dataset.folder import DatasetFolder
from structdamage.dataset.info import Info, SplitMode
from structdamage.storage import Cache
from structdamage.workers import Workers


@dataclass
class Workspace:
    folder: DatasetFolder
    cache: Cache
    pool: Workers
    earlier: Info | None  # the dataset that is in the folder now
    splits: SplitMode
    resplit: bool
    trace: bool
    cached_in_use: set[str] = field(default_factory=set)  # all others go when the build ends

    @classmethod
    def open(
        cls,
        folder: DatasetFolder,
        pool: Workers,
        *,
        splits: SplitMode | None,
        resplit: bool,
        trace: bool,
    ) -> Self:
        earlier = folder.info()
        if splits is None:
            splits = earlier.splits if earlier else "grouped"
        return cls(
            folder=folder,
            cache=Cache(folder.cache),
            pool=pool,
            earlier=earlier,
            splits=splits,
            resplit=resplit,
            trace=trace,
        )
