"""What the four papers tell of their own datasets, counted for the rows of a report."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from structdamage.ahead import ahead
from structdamage.dataset.info import Info, Shard
from structdamage.dataset.reader import Dataset
from structdamage.dataset.views import SPLITS
from structdamage.imaging.encode import decode_png
from structdamage.progress import track
from structdamage.taxonomy import BACKGROUND, IGNORE, NAMES, SURFACES, UNDAMAGED
from structdamage.workers import Workers

_COLUMNS = (
    "source_path",
    "source_labels",
    "width",
    "height",
    "label",
    "damaged",
    "damage_types",
    "balanced",
    "has_boxes",
    "objects",
    "mask",
    "sequence",
    "family",
)
_SIZES_LISTED = 12
_NOT_STATED = "Not stated"
Counts = Counter[str]


class Figures(NamedTuple):
    charts: dict[str, Counts]  # by title
    tables: dict[str, dict[str, Counts]]  # by title: lines, each with a count for some columns
    pixel_shares: dict[str, float]  # of each class, among the pixels of all masks


@dataclass
class _Tally:
    charts: dict[str, Counts] = field(default_factory=lambda: defaultdict(Counter))
    tables: dict[str, dict[str, Counts]] = field(default_factory=dict)
    pixels: np.ndarray = field(default_factory=lambda: np.zeros(256, np.int64))
    own_labels: set[str] = field(default_factory=set)
    sequences: set[tuple[str, str]] = field(default_factory=set)  # each with its family

    def cells(self, title: str, line: str) -> Counts:
        return self.tables.setdefault(title, {}).setdefault(line, Counter())


def count_figures(dataset: Dataset, shards: list[Shard]) -> Figures:
    shards = sorted(shards, key=lambda shard: SPLITS.index(shard.split))  # for the tables' columns
    jobs = [(dataset, shard) for shard in shards]
    if dataset.folder:
        with Workers() as pool:
            tallies = pool.map(_tally, jobs, "Counting")
    else:  # forked workers would share the client's connections
        tallies = list(track(ahead(_tally, jobs, threads=8), "Counting", len(jobs)))
    total = _Tally()
    labels_of_source: dict[str, set[str]] = defaultdict(set)
    for shard, tally in zip(shards, tallies):
        for title, counts in tally.charts.items():
            total.charts[title].update(counts)
        for title, lines in tally.tables.items():
            for line, counts in lines.items():
                total.cells(title, line).update(counts)
        total.pixels += tally.pixels
        total.sequences |= tally.sequences
        labels_of_source[shard.pixel_source] |= tally.own_labels
    charts = {**_of_shards(dataset.info, shards), **total.charts}
    charts["Resolution"] = _with_the_rest(charts["Resolution"])
    charts["Sequences of each family"] = Counter(family for family, _ in total.sequences)
    charts["Labels that each source uses"] = Counter(
        {source: len(labels) for source, labels in labels_of_source.items() if labels}
    )
    return Figures(charts=charts, tables=total.tables, pixel_shares=_shares(total.pixels))


def _of_shards(info: Info, shards: list[Shard]) -> dict[str, Counts]:
    charts: dict[str, Counts] = defaultdict(Counter)
    for shard in shards:
        charts["Surface"].update(shard.surfaces)
        charts["Damage class"].update(shard.damage_types)
        charts["Source"][shard.pixel_source] += shard.rows
        charts["Licence"][shard.terms.license] += shard.rows
        charts["Device"][info.sources[shard.pixel_source].device or _NOT_STATED] += shard.rows
    for name in charts["Source"].copy():
        charts["Sources in each country"].update(_countries(info.sources[name].country))
    return charts


def _tally(job: tuple[Dataset, Shard]) -> _Tally:
    dataset, shard = job
    source = shard.pixel_source
    countries = _countries(dataset.info.sources[source].country)
    tally = _Tally()
    for row in dataset.rows_without_pictures(shard, *_COLUMNS):
        charts = tally.charts
        charts["Country"][country_of(row["source_path"], countries)] += 1
        charts["Resolution"][f"{row['width']} x {row['height']}"] += 1
        if row["balanced"]:
            tally.cells("The balanced subset", SURFACES[row["label"]])[shard.split] += 1
        if row["label"] is not None:
            tally.cells("Surfaces by source", source)[SURFACES[row["label"]]] += 1
        classes = [NAMES[class_id] for class_id in row["damage_types"]]
        if row["damaged"] is False:
            classes.append(UNDAMAGED)
        tally.cells("Classes by source", source).update(classes)
        tally.cells("Annotations by source", source).update(_annotation_kinds(row))
        for class_id in row["objects"]["category"]:
            tally.cells("Objects of each class", NAMES[class_id])[shard.split] += 1
        if row["mask"]:
            mask = decode_png(row["mask"]["bytes"])
            marked = mask[mask != BACKGROUND]  # the rest is most of it, and need not be counted
            tally.pixels += np.bincount(marked, minlength=256)
            tally.pixels[BACKGROUND] += mask.size - marked.size
        if row["sequence"]:
            family = row["family"] or _NOT_STATED
            tally.sequences.add((family, row["sequence"]))
            charts["Frames of each family"][family] += 1
        tally.own_labels.update(row["source_labels"])
    return tally


def country_of(path: str, countries: list[str]) -> str:
    """A source from several countries may name each in its folders, as in Czech/ or China_Drone/."""
    if len(countries) == 1:
        return countries[0]
    words = re.findall("[a-z]+", path.lower())
    named = [country for country in countries if country.split()[0].lower() in words]
    return named[0] if len(named) == 1 else "One of several"


def _countries(stated: str) -> list[str]:
    return [name.strip() for name in stated.split(",") if name.strip()] or [_NOT_STATED]


def _annotation_kinds(row: dict[str, Any]) -> list[str]:
    kinds = []
    if row["has_boxes"]:
        kinds.append("boxes")
    if row["mask"]:
        kinds.append("mask")
    if kinds:
        return kinds
    has_class = row["damaged"] is not None or row["source_labels"]
    return ["a class only" if has_class else "none"]


def _with_the_rest(counts: Counts) -> Counts:
    listed = Counter(dict(counts.most_common(_SIZES_LISTED)))
    if len(counts) > len(listed):
        listed[f"{len(counts) - len(listed):,} others"] = counts.total() - listed.total()
    return listed


def _shares(pixels: np.ndarray) -> dict[str, float]:
    names = dict(enumerate(NAMES)) | {IGNORE: "ignored"}
    return {
        name: float(pixels[value] / pixels.sum()) for value, name in names.items() if pixels[value]
    }
