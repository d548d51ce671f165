"""Which of some photos share pixels or a view, among themselves or with a dataset's rows."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from structdamage.builders.files.spool import in_pack, write_pack
from structdamage.caching import POINTS, Lease, prune
from structdamage.dataset.content import content_key
from structdamage.dataset.info import Shard
from structdamage.dataset.reader import Dataset
from structdamage.imaging.turns import Size
from structdamage.matching.geometry import as_matrix, shared_box
from structdamage.matching.links import Link, Relation, Transform
from structdamage.matching.pictures import Picture
from structdamage.matching.tracing.checks import check
from structdamage.matching.tracing.levels import depth_for
from structdamage.matching.tracing.proposals import propose
from structdamage.matching.tracing.store import PointStore, Subject
from structdamage.matching.tracing.trace import depth_to_find, near_copy_guesses, trace
from structdamage.storage import user_cache
from structdamage.workers import Workers


class _Row(NamedTuple):
    id: str
    shard: Shard
    subject: Subject


def related_among(
    pictures: dict[int, Picture],
    names: Sequence[str],
    hints: Iterable[Link],
    signatures: np.ndarray,
    pool: Workers,
) -> list[Relation]:
    """`pictures` holds no copies. Its keys, and those of `hints`, index `names` and `signatures`."""
    depth = depth_to_find(picture.size_wh for picture in pictures.values())
    subjects = [_subject(picture, depth) for picture in pictures.values()]
    places = list(pictures)
    with tempfile.TemporaryDirectory() as scratch:
        guesses = near_copy_guesses(hints, subjects, places, signatures)
        links = trace(subjects, PointStore(Path(scratch)), pool, guesses=guesses)
    return _relations(links, [names[place] for place in places], subjects)


def related_in(dataset: Dataset, pictures: dict[str, Picture], pool: Workers) -> list[Relation]:
    """Between the `pictures`, by name, and the dataset's rows. None of them is a copy of a row."""
    if not pictures:
        return []
    rows = _rows(dataset, depth_to_find(picture.size_wh for picture in pictures.values()))
    depth = depth_to_find(row.subject.size_wh for row in rows)
    distinct = {picture.sha256: _subject(picture, depth) for picture in pictures.values()}
    subjects = [*(row.subject for row in rows), *distinct.values()]
    with tempfile.TemporaryDirectory() as name, Lease() as lease:
        scratch = Path(name)
        store = _points_of(rows, dataset, pool, scratch, lease)
        store.folder = scratch
        store.add(list(distinct.values()), pool)
        candidates = propose(subjects, store, pool)
        candidates = candidates[candidates["picture"][:, 0] < len(rows)]
        needed = [rows[place] for place in np.unique(candidates["picture"][:, 0])]
        for number, in_shard in enumerate(_by_shard(needed)):
            _unpack(in_shard, dataset, scratch / f"pictures-{number}")
        links = check(candidates, subjects, pool)

    found = defaultdict(list)
    for relation in _relations(links, [*(row.id for row in rows), *distinct], subjects):
        found[relation.first if relation.first in distinct else relation.second].append(relation)
    return [
        _renamed(relation, picture.sha256, name)
        for name, picture in pictures.items()
        for relation in found[picture.sha256]
    ]


def stored_relations(dataset: Dataset, row_ids: set[str]) -> list[Relation]:
    """The links that the build found for these rows."""
    links = [
        link for link in dataset.links() if link.first_id in row_ids or link.second_id in row_ids
    ]
    if not links:
        return []
    ids = {name for link in links for name in (link.first_id, link.second_id)}
    rows = dataset.rows_with_ids(ids, "width", "height")
    sizes = {row["id"]: (row["width"], row["height"]) for row in rows}
    return [
        Relation(
            first=link.first_id,
            second=link.second_id,
            kind=link.kind,
            first_share=link.first_share,
            second_share=link.second_share,
            box=_box(sizes[link.first_id], sizes[link.second_id], link.transform),
            transform=link.transform,
        )
        for link in links
    ]


def _subject(picture: Picture, depth: int) -> Subject:
    return Subject(
        content=picture.sha256,
        size_wh=picture.size_wh,
        depth=min(depth, depth_for(picture.size_wh)),
        source=0,
        image=picture.image,
    )


def _rows(dataset: Dataset, depth: int) -> list[_Row]:
    depths = dataset.info.tracing.depths if dataset.info.tracing else {}
    numbers = {name: number for number, name in enumerate(dataset.info.sources, 1)}
    rows = []
    for shard in dataset.info.shards:
        source_depth = min(depth, depths.get(shard.pixel_source, depth))
        for row in dataset.rows([shard], "id", "source_sha256", "width", "height"):
            size_wh = row["width"], row["height"]
            subject = Subject(
                content=content_key(row["id"], row["source_sha256"]),
                size_wh=size_wh,
                depth=min(source_depth, depth_for(size_wh)),
                source=numbers[shard.pixel_source],
                is_new=False,
            )
            rows.append(_Row(id=row["id"], shard=shard, subject=subject))
    return rows


def _points_of(
    rows: list[_Row], dataset: Dataset, pool: Workers, scratch: Path, lease: Lease
) -> PointStore:
    """A build leaves the points of its rows. Where it did not, they go to the user's cache."""
    folder = user_cache() / POINTS
    with Lease() as opening:
        opening.hold([folder])
        store = PointStore(folder, also=dataset.folder.cache if dataset.folder else None)
        missing = _by_shard(row for row in rows if store.lacks(row.subject))
        for in_shard in missing:
            _unpack(in_shard, dataset, scratch / "pictures")
            store.add([row.subject for row in in_shard], pool)
        lease.hold(pack.path for pack in store.packs([row.subject for row in rows]))
    if missing:
        prune()
    return store


def _by_shard(rows: Iterable[_Row]) -> list[list[_Row]]:
    by_path = defaultdict(list)
    for row in rows:
        by_path[row.shard.path].append(row)
    return list(by_path.values())


def _unpack(rows: list[_Row], dataset: Dataset, pack: Path) -> None:
    """Put the pictures of some rows of one shard into a file from which workers can read them."""
    stored = dataset.rows_in(rows[0].shard.path, {row.id for row in rows}, "image")
    places = write_pack(pack, ((row["id"], [row["image"]["bytes"]]) for row in stored))
    for row in rows:
        row.subject.image = in_pack(pack, *places[row.id])


def _relations(links: list[Link], names: list[str], subjects: list[Subject]) -> list[Relation]:
    relations = [
        Relation(
            first=names[link.first],
            second=names[link.second],
            kind=link.kind.value,
            first_share=link.first_share,
            second_share=link.second_share,
            box=_box(subjects[link.first].size_wh, subjects[link.second].size_wh, link.transform),
            transform=link.transform,
        )
        for link in links
        if link.transform
    ]
    return sorted(relations, key=lambda each: (each.first, -each.first_share, each.second))


def _renamed(relation: Relation, old: str, new: str) -> Relation:
    if relation.first == old:
        return msgspec.structs.replace(relation, first=new)
    return msgspec.structs.replace(relation, second=new)


def _box(first_wh: Size, second_wh: Size, transform: Transform) -> list[int]:
    return shared_box(first_wh, second_wh, as_matrix(transform))
