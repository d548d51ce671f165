"""How much each source's official split leaks."""

from collections import Counter, defaultdict

from structdamage.dataset.info import Leak
from structdamage.harmonize.records import Record, Row
from structdamage.harmonize.splitting.groups import joined
from structdamage.matching.links import ON_PIXELS, PROOF, Kind, Link


def official_leaks(rows: list[Row], records: list[Record], links: list[Link]) -> list[Leak]:
    """By proof alone. A picture is a row with all its copies, merged or not."""
    if not any(record.split for record in records):
        return []
    pictures = joined(len(rows), (link for link in links if link.kind == Kind.COPY))
    families = joined(len(rows), (link for link in links if link.kind in PROOF))
    overlapping = defaultdict(set)
    for link in links:
        if link.kind in ON_PIXELS:
            overlapping[pictures.find(link.first)].add(pictures.find(link.second))
            overlapping[pictures.find(link.second)].add(pictures.find(link.first))

    training_pictures = defaultdict(set)
    training_families = defaultdict(set)
    held_out = defaultdict(list)
    for place, row in enumerate(rows):
        for record in (records[member] for member in row.members):
            if record.split == "train":
                training_pictures[record.source].add(pictures.find(place))
                training_families[record.source].add(families.find(place))
            elif record.split:
                held_out[record.source, record.split].append(place)

    leaks = []
    for (source, split), places in sorted(held_out.items()):
        counts = Counter[str]()
        for place in places:
            picture = pictures.find(place)
            if picture in training_pictures[source]:
                counts["copies"] += 1
            elif families.find(place) in training_families[source]:
                counts["related"] += 1
                if not overlapping[picture].isdisjoint(training_pictures[source]):
                    counts["overlapping"] += 1
        leak = Leak(
            source=source,
            split=split,
            images=len(places),
            copies=counts["copies"],
            related=counts["related"],
            overlapping=counts["overlapping"],
        )
        leaks.append(leak)
    return leaks
