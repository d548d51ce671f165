"""May I use this, and whom do I credit?"""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import msgspec

from structdamage.dataset.info import Info, Shard
from structdamage.errors import UserError
from structdamage.licenses.terms import check_use
from structdamage.matching.links import Relation
from structdamage.models.checkpoint import Checkpoint
from structdamage.models.info import model_allows, obligations_of_a_model
from structdamage.provenance.subject import open_subject
from structdamage.storage import Location

if TYPE_CHECKING:
    from structdamage.provenance.lookup import FoundRow


class Finding(msgspec.Struct):
    """Rows with the same sources and terms; or one source of a model, or its base weights."""

    sources: list[str]
    rows: int
    license: str
    commercial_use: bool
    redistributable: bool  # the rows; or a model that was made from them
    obligations: list[str]
    attribution: str
    notices: list[str]
    evidence: list[str]
    conflicts: list[str]
    allowed: bool | None  # for the use that was asked about
    id: str | None = None
    match: str | None = None  # how the row was found


class Audit(msgspec.Struct):
    dataset: str  # or the model
    use: str | None
    allowed: bool | None  # false too for a picture that the dataset does not hold in full
    findings: list[Finding]
    related: list[Relation] = []  # for a picture: its crops, parents, versions and overlaps
    kind: Literal["dataset", "model"] = "dataset"


def audit(
    dataset: Location,
    *,
    id: str | None = None,
    image: Location | None = None,
    use: str | None = None,
    configs: Sequence[str] = (),
    trace: bool | None = None,
    model: bool = False,
) -> Audit:
    """The terms of a whole dataset, of some configs, of one row, of one picture or of a model.

    Args:
        dataset: A built folder, a trained one, or ORG/NAME[@REVISION] on the Hub.
        id: One row or merged copy, as SOURCE/PATH.
        image: A picture to look for, which may be a copy, crop or version of a row.
        use: "commercial" or "redistribute", to ask whether the rows or the model allow it.
        configs: Configs or views to audit instead of everything.
        trace: Whether to search for the parents of `image`, which reads the dataset's pictures.
            By default yes for a folder, and no for the Hub, from which all would be downloaded.
        model: Take the model, where a dataset on the Hub has the same name.

    Returns:
        A finding for each set of rows with the same sources and terms, or for each thing that
        the model was made from.

    Raises:
        UserError: More than one of `id`, `image` and `configs` is given, or any for a model; the
            dataset lacks that id or config; or `image` is no picture.
    """
    check_use(use)
    if sum(map(bool, (id, image, configs))) > 1:
        raise UserError("Give only one of --id, --image and --config.")
    opened = open_subject(dataset, model=model)
    if isinstance(opened, Checkpoint):
        if id or image or configs:
            raise UserError(f"{opened.name} is a model. Leave out --id, --image and --config.")
        return _of_model(opened, use=use)

    related: list[Relation] = []
    is_covered = True
    if image or id:
        from structdamage.provenance import lookup  # it imports Arrow, which a plain audit can skip

        if image:
            trace = opened.folder is not None if trace is None else trace
            rows, related, is_covered = lookup.by_image(opened, image, trace=trace)
        else:
            rows = lookup.by_id(opened, str(id))
        findings = _of_rows(opened.info, rows, use=use)
    else:
        findings = _of_shards(opened.info, configs=configs, use=use)

    allowed = None
    if use:
        allowed = is_covered and all(finding.allowed for finding in findings)
    return Audit(dataset=opened.name, use=use, allowed=allowed, findings=findings, related=related)


def _of_model(checkpoint: Checkpoint, *, use: str | None) -> Audit:
    findings = [
        Finding(
            sources=[credit.name],
            rows=credit.rows,
            license=credit.terms.license,
            commercial_use=credit.terms.commercial_use,
            redistributable=credit.terms.models_shareable,
            obligations=obligations_of_a_model(credit.terms),
            attribution=credit.attribution,
            notices=[credit.notice] if credit.notice else [],
            evidence=[credit.evidence] if credit.evidence else [],
            conflicts=list(credit.doubts),
            allowed=model_allows(credit.terms, use) if use else None,
        )
        for credit in checkpoint.info.credits
    ]
    allowed = all(finding.allowed for finding in findings) if use else None
    return Audit(dataset=checkpoint.name, use=use, allowed=allowed, findings=findings, kind="model")


def _of_rows(info: Info, rows: "list[FoundRow]", *, use: str | None) -> list[Finding]:
    shards = {shard.path: shard for shard in info.shards}
    findings = []
    for row in rows:
        finding = _finding(info, shards[row.shard], rows=1, use=use)
        finding.id = row.id
        finding.match = row.how
        findings.append(finding)
    return findings


def _of_shards(info: Info, *, configs: Sequence[str], use: str | None) -> list[Finding]:
    alike = defaultdict(list)
    for shard in info.select(configs) if configs else info.shards:
        alike[shard.sources, shard.terms].append(shard)
    return [
        _finding(info, shards[0], rows=sum(shard.rows for shard in shards), use=use)
        for shards in alike.values()
    ]


def _finding(info: Info, shard: Shard, *, rows: int, use: str | None) -> Finding:
    sources = [info.sources[name] for name in shard.sources]
    evidence = [text for source in sources for text in (source.evidence, source.permission)]
    return Finding(
        sources=list(shard.sources),
        rows=rows,
        license=shard.terms.license,
        commercial_use=shard.terms.commercial_use,
        redistributable=shard.terms.redistributable,
        obligations=list(shard.terms.obligations),
        attribution="; ".join(source.credit for source in sources),
        notices=[source.notice for source in sources if source.notice],
        evidence=[text for text in evidence if text],
        conflicts=[conflict for source in sources for conflict in info.doubts(source.name)],
        allowed=shard.terms.allows(use) if use else None,
    )
