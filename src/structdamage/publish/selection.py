"""Which shards a push sends, which it withholds, and which stay on the Hub as they are."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from structdamage.dataset.info import Info, Shard, source_names
from structdamage.errors import UserError, suggest


class Withheld(msgspec.Struct):
    """Rows whose terms do not allow sharing."""

    sources: list[str]
    config: str
    license: str
    rows: int


class ShardSelection(msgspec.Struct):
    """The shards of the configs that a push replaces."""

    sent: list[Shard]
    withheld: list[Shard]

    @property
    def configs(self) -> set[str]:
        return {shard.config for shard in (*self.sent, *self.withheld)}

    def sent_rows_by_config(self) -> dict[str, int]:
        rows = Counter[str]()
        for shard in self.sent:
            rows[shard.config] += shard.rows
        return dict(sorted(rows.items()))

    def withheld_rows_by_source(self) -> Counter[str]:
        rows = Counter[str]()
        for shard in self.withheld:
            rows[shard.pixel_source] += shard.rows
        return rows

    def withheld_summary(self) -> list[Withheld]:
        """One line for all the shards that have the same sources, config and licence."""
        lines: dict[object, Withheld] = {}
        for shard in self.withheld:
            key = (shard.sources, shard.config, shard.terms.license)
            if key not in lines:
                lines[key] = Withheld(
                    sources=list(shard.sources),
                    config=shard.config,
                    license=shard.terms.license,
                    rows=0,
                )
            lines[key].rows += shard.rows
        return list(lines.values())


def select_shards(
    info: Info, configs: Sequence[str], *, include_restricted: bool
) -> ShardSelection:
    """From these configs, or from all of them."""
    built = sorted({shard.config for shard in info.shards})
    unknown = [name for name in configs if name not in built]
    if unknown:
        hint = suggest(unknown[0], built)
        raise UserError(f"--config {unknown[0]}: only whole configs can be pushed. {hint}")
    selection = ShardSelection(sent=[], withheld=[])
    for shard in info.shards:
        if configs and shard.config not in configs:
            continue
        if include_restricted or shard.terms.redistributable:
            selection.sent.append(shard)
        else:
            selection.withheld.append(shard)
    if not selection.sent:
        names = ", ".join(sorted(source_names(selection.withheld)))
        raise UserError(
            f"No row of {names} may be passed on. State the licence or a permission in source.toml"
            " and build again, or push with --private --include-restricted."
        )
    return selection


def staying_shards(
    earlier: Info, selection: ShardSelection, *, remove: Sequence[str], is_private: bool
) -> list[Shard]:
    """What stays of the earlier revision: the configs that this push does not replace."""
    replaced = selection.configs
    removed = set(remove)
    staying = []
    for shard in earlier.shards:
        may_be_there = is_private or shard.terms.redistributable
        if may_be_there and shard.config not in replaced and removed.isdisjoint(shard.sources):
            staying.append(shard)
    return staying


def still_withheld(earlier: Info, selection: ShardSelection) -> Counter[str]:
    """The rows of each source that were withheld from the configs that stay."""
    replaced = selection.configs
    rows = Counter[str]()
    for name, count in earlier.withheld.items():
        if earlier.sources[name].config not in replaced:
            rows[name] = count
    return rows


def refuse_dropped_sources(
    *, before: list[Shard], after: list[Shard], remove: Sequence[str], repository: str
) -> None:
    """A source leaves the Hub only if the user names it in `remove`."""
    sources_before = {shard.pixel_source for shard in before}
    sources_after = {shard.pixel_source for shard in after}
    unconfirmed = sources_before - sources_after - set(remove)
    if unconfirmed:
        name = min(unconfirmed)
        raise UserError(
            f"This push would drop the source {name} from {repository}. Build it into the dataset"
            f" under terms that allow sharing, or confirm with --remove {name}."
        )
