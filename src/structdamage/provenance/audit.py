"""May I use this, and whom do I credit? Answered without reading a dataset's pictures."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from structdamage.dataset.info import Info, Shard
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.licenses.terms import Terms, check_use
from structdamage.storage import Location


class Finding(msgspec.Struct):
    """Rows with the same sources and terms."""

    sources: list[str]
    rows: int
    license: str
    commercial_use: bool
    redistributable: bool
    obligations: list[str]
    attribution: str
    notices: list[str]
    evidence: list[str]
    conflicts: list[str]
    allowed: bool | None  # for the use that was asked about
    id: str | None = None
    match: str | None = None  # how the row was found


class Audit(msgspec.Struct):
    dataset: str
    use: str | None
    allowed: bool | None  # false too for a picture that the dataset does not hold
    findings: list[Finding]


def audit(
    dataset: Location,
    *,
    id: str | None = None,
    image: Location | None = None,
    use: str | None = None,
    configs: Sequence[str] = (),
) -> Audit:
    """The terms of a whole dataset, of some configs, of one row or of one picture."""
    check_use(use)
    if sum(map(bool, (id, image, configs))) > 1:
        raise UserError("Give only one of --id, --image and --config.")
    opened = Dataset(dataset)
    info = opened.info
    if id or image:
        from structdamage.provenance import lookup

        by_path = {shard.path: shard for shard in info.shards}
        found = lookup.by_image(opened, image) if image else lookup.by_id(opened, str(id))
        findings = [_finding(info, by_path[m.shard], 1, use, m.id, m.how) for m in found]
    else:
        rows, example = Counter[tuple[tuple[str, ...], Terms]](), {}
        for shard in info.select(configs) if configs else info.shards:
            rows[shard.sources, shard.terms] += shard.rows
            example[shard.sources, shard.terms] = shard
        findings = [_finding(info, example[key], count, use) for key, count in rows.items()]
    allowed = None if use is None else bool(findings) and all(f.allowed for f in findings)
    return Audit(opened.name, use, allowed, findings)


def _finding(
    info: Info,
    shard: Shard,
    rows: int,
    use: str | None,
    id: str | None = None,
    match: str | None = None,
) -> Finding:
    sources, terms = [info.sources[name] for name in shard.sources], shard.terms
    return Finding(
        list(shard.sources),
        rows,
        terms.license,
        terms.commercial_use,
        terms.redistributable,
        list(terms.obligations),
        "; ".join(source.credit for source in sources),
        [source.notice for source in sources if source.notice],
        [text for source in sources for text in (source.evidence, source.permission) if text],
        [conflict for source in sources for conflict in source.conflicts],
        None if use is None else terms.allows(use),
        id,
        match,
    )
