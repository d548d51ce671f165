"""Bring a repository to a new release, in commits that are small enough for the Hub.

No card lists a new shard until the description is committed, so up to then readers get the
earlier revision, whole.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from structdamage.dataset.info import CARD, INFO, Shard
from structdamage.errors import UserError
from structdamage.storage import digest

if TYPE_CHECKING:
    from structdamage.hub.repository import Repository

# The Hub checks each addition and deletion within the 60 s of a request, and advises 50 to 100.
SHARDS_PER_COMMIT = 80


class Commit(NamedTuple):
    add: list[str]
    delete: list[str]
    is_release: bool  # or else it only prepares one


class Upload(NamedTuple):
    """All that a push has to change."""

    shards: dict[str, Shard]  # by path; those that the Hub holds already are not sent
    files: dict[str, Path]  # of these shards
    description: dict[str, Path]
    placeholder: dict[str, Path]  # the description of a dataset without rows
    stale: list[str]  # shards that only the earlier description lists, the most urgent first
    leftovers: list[str]  # shards that neither lists, from a push that was cut short


def send(target: "Repository", upload: Upload, *, tag: str | None) -> str:
    """Returns the last commit's id."""
    title = f"Release {digest(upload.description[INFO].read_bytes())}"
    if tag:
        target.require_free_tag(tag, title)
    missing = _missing(target, upload, list(upload.shards))
    commits = plan_commits(
        missing, list(upload.description), stale=upload.stale, leftovers=upload.leftovers
    )
    if len(commits) > 1:
        target.require_valid_card(upload.description[CARD])

    files = upload.files | upload.description
    for number, commit in enumerate(commits, start=1):
        additions = {name: files[name] for name in commit.add}
        if INFO not in target.files:
            # Without a card, `datasets` would load whichever shards have arrived.
            additions = upload.placeholder | additions
        message = title if commit.is_release else f"{title}: step {number} of {len(commits)}"
        target.commit(additions, commit.delete, message)
        wrong = _missing(target, upload, [name for name in commit.add if name in upload.shards])
        if wrong:
            raise UserError(
                f"{target.name} does not hold {wrong[0]} as it was sent. Run the command again."
            )
    if tag:
        target.tag_head(tag)
    return target.head


def plan_commits(
    shards: list[str], description: list[str], *, stale: list[str], leftovers: list[str]
) -> list[Commit]:
    """Leftovers go first, since they may hold withdrawn rows. Stale shards cannot go early."""
    if len(shards) + len(stale) + len(leftovers) <= SHARDS_PER_COMMIT:
        return [Commit(add=shards + description, delete=stale + leftovers, is_release=True)]
    first_stale, *more_stale = list(_batches(stale)) or [[]]
    return [
        *(Commit(add=[], delete=batch, is_release=False) for batch in _batches(leftovers)),
        *(Commit(add=batch, delete=[], is_release=False) for batch in _batches(shards)),
        Commit(add=description, delete=first_stale, is_release=True),
        *(Commit(add=[], delete=batch, is_release=True) for batch in more_stale),
    ]


def _batches(names: list[str]) -> Iterator[list[str]]:
    for start in range(0, len(names), SHARDS_PER_COMMIT):
        yield names[start : start + SHARDS_PER_COMMIT]


def _missing(target: "Repository", upload: Upload, paths: Sequence[str]) -> list[str]:
    """Those that the Hub lacks, or of which it has another checksum."""
    missing = []
    for path in paths:
        shard = upload.shards[path]
        if not target.holds(
            path, size_bytes=shard.size_bytes, sha256=shard.sha256, original=upload.files[path]
        ):
            missing.append(path)
    return missing
