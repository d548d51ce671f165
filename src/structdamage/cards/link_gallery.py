"""The report's examples of links: both pictures, with the part that they share outlined."""

import math
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from PIL import ImageDraw

from structdamage.cards.gallery import SIDE_PX, ManifestEntry, as_data_url
from structdamage.dataset.manifest import StoredLink
from structdamage.dataset.reader import Dataset
from structdamage.imaging.overlay import preview
from structdamage.matching.geometry import as_matrix, shared_outline
from structdamage.workers import Workers

_LINKS_PER_SORT = 2
_OUTLINE_COLOUR = (255, 220, 0)


class LinkSort(NamedTuple):
    kind: str
    first_source: str
    second_source: str


class DrawnLink(NamedTuple):
    link: StoredLink
    first_data_url: str
    second_data_url: str


class LinkSample(NamedTuple):
    sort: LinkSort
    total: int  # links of this sort
    drawn: list[DrawnLink]


class _Drawing(NamedTuple):
    """One worker's task. The row has its picture and its size."""

    row: dict[str, Any]
    other_wh: tuple[int, int]
    to_other: np.ndarray


def draw_links(dataset: Dataset, entries: list[ManifestEntry]) -> list[LinkSample]:
    """A few links of each kind, for each pair of sources."""
    ids = {entry["id"] for entry in entries}
    among = [link for link in dataset.links() if link.first_id in ids and link.second_id in ids]
    by_sort = _by_sort(among, entries)
    chosen = {sort: _spread_sample(links) for sort, links in by_sort.items()}
    shown = [link for links in chosen.values() for link in links]
    row_ids = {row_id for link in shown for row_id in (link.first_id, link.second_id)}
    rows = {row["id"]: row for row in dataset.rows_with_ids(row_ids, "image", "width", "height")}

    drawings = []
    for link in shown:
        first = rows[link.first_id]
        second = rows[link.second_id]
        matrix = as_matrix(link.transform)
        drawings.append(_Drawing(row=first, other_wh=_size_wh(second), to_other=matrix))
        drawings.append(
            _Drawing(row=second, other_wh=_size_wh(first), to_other=np.linalg.inv(matrix))
        )
    with Workers() as pool:
        data_urls = iter(pool.map(_outlined, drawings, "Drawing links"))

    samples = []
    for sort, links in chosen.items():
        drawn = [
            DrawnLink(link=link, first_data_url=next(data_urls), second_data_url=next(data_urls))
            for link in links
        ]
        samples.append(LinkSample(sort=sort, total=len(by_sort[sort]), drawn=drawn))
    return samples


def _by_sort(
    links: list[StoredLink], entries: list[ManifestEntry]
) -> dict[LinkSort, list[StoredLink]]:
    source_of = {entry["id"]: entry["source"] for entry in entries}
    by_sort = defaultdict(list)
    for link in links:
        sources = [source_of[link.first_id], source_of[link.second_id]]
        if link.kind != "crop":  # only a crop has a direction
            sources.sort()
        by_sort[LinkSort(link.kind, *sources)].append(link)
    return dict(sorted(by_sort.items()))


def _spread_sample(links: list[StoredLink]) -> list[StoredLink]:
    """Evenly spaced, since neighbours in the list often share a picture."""
    return links[:: math.ceil(len(links) / _LINKS_PER_SORT)]


def _size_wh(row: dict[str, Any]) -> tuple[int, int]:
    return row["width"], row["height"]


def _outlined(drawing: _Drawing) -> str:
    size_wh = _size_wh(drawing.row)
    picture = preview(drawing.row["image"]["bytes"], SIDE_PX)
    _, outline = shared_outline(size_wh, drawing.other_wh, drawing.to_other)
    # Kept off the edge, where most of a line would be cut away.
    scaled = (outline * picture.size / size_wh).clip(1, np.subtract(picture.size, 2))
    corners = [(x, y) for x, y in scaled.tolist()]
    if corners:
        pen = ImageDraw.Draw(picture)
        pen.line([*corners, corners[0]], fill="black", width=5)
        pen.line([*corners, corners[0]], fill=_OUTLINE_COLOUR, width=3)
    return as_data_url(picture)
