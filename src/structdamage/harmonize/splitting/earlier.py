"""The splits that the earlier dataset recorded."""

from structdamage.dataset.info import MANIFEST
from structdamage.dataset.reader import open_parquet
from structdamage.dataset.views import LABELLED_SPLITS
from structdamage.errors import UserError
from structdamage.harmonize.records import Record
from structdamage.harmonize.workspace import Workspace


def earlier_splits(records: list[Record], workspace: Workspace) -> list[str | None]:
    """Each record's split in the earlier manifest: by id or, if it was renamed, by content."""
    if workspace.resplit:
        return [None] * len(records)
    path = workspace.folder.file(MANIFEST)
    if not path.exists():
        raise UserError(
            f"{path}, which holds the splits, is missing. Restore it, or use --resplit."
        )
    manifest = open_parquet(path).read(["id", "source_sha256", "split"]).to_pydict()
    by_id = {}
    by_content = {}
    for name, sha256, split in zip(manifest["id"], manifest["source_sha256"], manifest["split"]):
        if split in LABELLED_SPLITS:
            by_id[name] = split
            by_content[sha256, name.partition("#")[2]] = split
    return [
        by_id.get(record.id) or by_content.get((record.source_sha256, record.id.partition("#")[2]))
        for record in records
    ]
