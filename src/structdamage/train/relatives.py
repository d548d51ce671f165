"""Which rows give each other away: those of one group, and those that overlap across a seam."""

from collections import defaultdict, deque
from collections.abc import Iterable

from structdamage.dataset.manifest import StoredLink
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import UNLABELLED_MARK
from structdamage.harmonize.splitting.facts import Facts
from structdamage.harmonize.splitting.seams import Overlaps
from structdamage.matching.links import Kind, Link

# Placing every pair of a picture's crops takes too long above this, so only their own links count.
_MOST_LINKS_TO_PASS = 300


class Relatives:
    """A dataset's rows by their ids, labelled or not, in any split or config."""

    def __init__(self, dataset: Dataset) -> None:
        self._group_of = _groups(dataset)
        self._across_seams = _overlaps_across_seams(dataset, self._group_of)

    def of(self, row_ids: Iterable[str]) -> set[str]:
        """These rows, the rest of their groups, and the rows of other groups that overlap them."""
        row_ids = set(row_ids)
        groups = {self._group_of[row_id] for row_id in row_ids}
        related = {row_id for row_id, group in self._group_of.items() if group in groups}
        for row_id in row_ids:
            related.update(self._across_seams.get(row_id, ()))
        return related


def _groups(dataset: Dataset) -> dict[str, str]:
    """An unlabelled row is stored with its labelled relatives' group and a mark."""
    manifest = dataset.manifest("id", "status", "group").to_pydict()
    return {
        row_id: group.removesuffix(UNLABELLED_MARK)
        for row_id, status, group in zip(manifest["id"], manifest["status"], manifest["group"])
        if status == "kept"
    }


def _overlaps_across_seams(dataset: Dataset, group_of: dict[str, str]) -> dict[str, set[str]]:
    """Links leave a group only where the build cut it, so most datasets have none."""
    links = dataset.links()
    crossing = [link for link in links if group_of[link.first_id] != group_of[link.second_id]]
    if not crossing:
        return {}
    cut_groups = {group_of[row_id] for row_id in _ends(crossing)}
    links = [link for link in links if group_of[link.first_id] in cut_groups]
    row_ids = sorted(_ends(links))
    place_of = {row_id: place for place, row_id in enumerate(row_ids)}
    overlaps = _placed(dataset, links, place_of)
    crowded = {
        place for place, around in overlaps.neighbours.items() if len(around) > _MOST_LINKS_TO_PASS
    }

    across = defaultdict(set)
    visited = {place_of[row_id] for row_id in _ends(crossing)}
    waiting = deque(sorted(visited))
    while waiting:
        place = waiting.popleft()
        row_id = row_ids[place]
        around = set(overlaps.of(place, without=crowded))
        around.update(neighbour for neighbour, _ in overlaps.neighbours[place])
        around_ids = [row_ids[other] for other in around]
        beyond = [other_id for other_id in around_ids if group_of[other_id] != group_of[row_id]]
        for other_id in beyond:
            across[row_id].add(other_id)
            across[other_id].add(row_id)
        if beyond:  # then those further in may reach across too
            waiting.extend(sorted(around - visited))
            visited |= around
    return across


def _ends(links: list[StoredLink]) -> set[str]:
    return {row_id for link in links for row_id in (link.first_id, link.second_id)}


def _placed(dataset: Dataset, links: list[StoredLink], place_of: dict[str, int]) -> Overlaps:
    """A chain of links relates its two ends only if their transforms say that they overlap."""
    rows = dataset.rows_with_ids(place_of, "width", "height")
    sizes_wh = {row["id"]: (row["width"], row["height"]) for row in rows}
    facts = [Facts(source="", strata=(), size_wh=sizes_wh[row_id]) for row_id in place_of]
    numbered = [
        Link(
            first=place_of[link.first_id],
            second=place_of[link.second_id],
            kind=Kind(link.kind),
            transform=link.transform,
        )
        for link in links
    ]
    return Overlaps(facts, numbered)
