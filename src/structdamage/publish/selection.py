"""Which shards a push sends, which it withholds, and which stay on the Hub as they are."""

from collections import Counter
from collections.abc import Collection, Sequence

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
    sources: set[str]  # of these configs, whichever config they were in when last pushed

    @property
    def configs(self) -> set[str]:
        return {shard.config for shard in (*self.sent, *self.withheld)}

    def replaces(self, shard: Shard) -> bool:
        """Of a shard on the Hub."""
        return shard.config in self.configs or shard.pixel_source in self.sources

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
    info: Info, configs: Sequence[str], *, built_sources: Collection[str], include_restricted: bool
) -> ShardSelection:
    """From these configs, or from all of them."""
    built = sorted({shard.config for shard in info.shards})
    unknown = [name for name in configs if name not in built]
    if unknown:
        hint = suggest(unknown[0], built)
        raise UserError(f"--config {unknown[0]}: only whole configs can be pushed. {hint}")
    sources = {
        name for name in built_sources if not configs or info.sources[name].config in configs
    }
    selection = ShardSelection(sent=[], withheld=[], sources=sources)
    for shard in info.shards:
        if configs and shard.config not in configs:
            continue
        if include_restricted or shard.terms.redistributable:
            selection.sent.append(shard)
        else:
            selection.withheld.append(shard)
    return selection


def rows_by_config(shards: list[Shard]) -> dict[str, int]:
    rows = Counter[str]()
    for shard in shards:
        rows[shard.config] += shard.rows
    return dict(sorted(rows.items()))


def nothing_to_send(selection: ShardSelection, *, on_the_hub: str) -> UserError:
    names = ", ".join(sorted(source_names(selection.withheld) or selection.sources))
    return UserError(
        f"No row of {names} may be passed on. {on_the_hub} To publish, state the licence or a"
        " permission in source.toml and build again, or push with --private --include-restricted."
    )


def still_withheld(earlier: Info, selection: ShardSelection) -> Counter[str]:
    """The rows of each source that were withheld from the configs that stay."""
    replaced = selection.configs
    rows = Counter[str]()
    for name, count in earlier.withheld.items():
        if earlier.sources[name].config not in replaced and name not in selection.sources:
            rows[name] = count
    return rows


def refuse_dropped_sources(
    *, before: list[Shard], after: list[Shard], selection: ShardSelection, local: Info
) -> None:
    """A source leaves the Hub only if it is taken down, or the build leaves it nothing to send.

    `before` lacks the shards that are taken down, and so those of a source named in `remove`.
    """
    sources_after = {shard.pixel_source for shard in after}
    withheld = selection.withheld_rows_by_source()
    for shard in before:
        name = shard.pixel_source
        if name in sources_after:
            continue
        if name in withheld and not shard.terms.redistributable:
            fix = "Add --private --include-restricted, as when it was pushed"
        elif name in selection.sources:
            continue
        elif name in source_names(local.shards):
            fix = f"Add --config {local.sources[name].config}, where it is now"
        else:
            fix = "Build it into the dataset"
        raise UserError(
            f"This push would drop the source {name} from the Hub. {fix}, or confirm with"
            f" --remove {name}."
        )
