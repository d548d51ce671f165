"""The one pass over the images: validity, size, flags, fingerprints and annotations."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import msgspec

from structdamage.builders.files.reference import read_ahead
from structdamage.builders.files.spool import in_pack, write_pack
from structdamage.builders.inventory import folder_of
from structdamage.builders.sample import Sample, Tags
from structdamage.builders.vocabulary import LabelMap
from structdamage.dataset.source import Source
from structdamage.errors import BadInput
from structdamage.harmonize.annotations.labels import Harmonizer
from structdamage.harmonize.records import Labels, LeftOut, Record
from structdamage.harmonize.scanning import tiles
from structdamage.harmonize.scanning.quality import quality_flags
from structdamage.imaging.decode import DEEP_MODES, Luma, decode_luma, decode_rgb
from structdamage.imaging.encode import needed_repairs
from structdamage.matching.batches import Decoder
from structdamage.matching.fingerprint import phashes, signatures
from structdamage.storage import Cache
from structdamage.taxonomy import SURFACES


class ScanTask(msgspec.Struct):
    source: Source
    samples: list[Sample]
    result: Path


class Scan(msgspec.Struct):
    records: list[Record]
    signatures: bytes
    rejected: list[LeftOut]


def run_scan(task: ScanTask) -> None:
    """The result goes to the cache, from where a killed build resumes."""
    Cache(task.result.parent).save(task.result.name, Scanner(task).scan())


class Scanner:
    def __init__(self, task: ScanTask) -> None:
        self._task, self._source = task, task.source
        self._label_map, self._decoder = LabelMap(task.source), Decoder()
        self._records: list[Record] = []
        self._rejected: list[LeftOut] = []
        self._tagged: dict[tuple[object, ...], Labels] = {}

    def scan(self) -> Scan:
        if side := self._source.tile:
            pack = self._task.result.with_suffix(".pack")
            parts = (part for sample in self._task.samples for part in self._tiles(sample, side))
            places = write_pack(pack, parts)
            for record in self._records:
                record.image = in_pack(pack, *places[record.path])
        else:
            samples = self._task.samples
            for read, sample in zip(read_ahead(sample.image for sample in samples), samples):
                try:
                    data = read()
                    sha256, luma = self._decoder.decode(data)
                except BadInput as problem:
                    self._rejected.append(LeftOut(sample.path, True, str(problem)))
                else:
                    self._add(sample, data, sha256, luma, *self._annotations(sample, luma))
        thumbnails = self._decoder.thumbnails()
        for record, phash in zip(self._records, phashes(thumbnails).tolist()):
            record.phash = phash
        return Scan(self._records, signatures(thumbnails).tobytes(), self._rejected)

    def _tiles(self, sample: Sample, side: int) -> Iterator[tuple[str, list[bytes]]]:
        try:
            data = sample.image.read()
            luma = decode_luma(data, side)
            pixels = decode_rgb(data)
        except BadInput as problem:
            self._rejected.append(LeftOut(sample.path, True, str(problem)))
            return
        labels, repairs, fault = self._annotations(sample, luma)
        repairs = [*repairs, "tiled", *["reduced-to-8-bits"] * (luma.mode in DEEP_MODES)]
        whole = sample.source_sha256 or hashlib.sha256(data).hexdigest()
        for name, png, own in tiles.cut(pixels, labels, side):
            record = self._add(sample, png, *self._decoder.decode(png), own, repairs, fault)
            record.path, record.source_sha256 = sample.path + name, whole
            if labels and labels.surface is not None:
                record.surface = labels.surface
            record.group = record.group or sample.path
            yield record.path, [png]

    def _annotations(
        self, sample: Sample, luma: Luma
    ) -> tuple[Labels | None, list[str], str | None]:
        """Labels, repairs, and why the annotation was set aside, if it was."""
        if not sample.notes:
            return None, [], None
        is_shared = (
            all(type(note) is Tags for note in sample.notes) and not self._source.bad_annotations
        )
        if is_shared and (known := self._tagged.get(tuple(sample.notes))):
            return known, [], None
        harmonizer = Harmonizer(self._source, self._label_map, luma)
        try:
            labels = harmonizer.read(sample.path, sample.notes)
        except BadInput as problem:
            return None, ["annotation-set-aside"], str(problem)
        if is_shared:
            self._tagged[tuple(sample.notes)] = labels
        return labels, harmonizer.repairs, None

    def _add(
        self,
        sample: Sample,
        data: bytes,
        sha256: str,
        luma: Luma,
        labels: Labels | None,
        repairs: list[str],
        problem: str | None,
    ) -> Record:
        surface = labels.surface if labels else None
        record = Record(
            sample.image,
            sha256,
            len(data),
            *luma.size_wh,
            luma.is_colour,
            self._source.name,
            sample.path,
            sample.source_sha256 or sha256,
            quality_flags(luma),
            sorted({*sample.repairs, *needed_repairs(data, luma), *repairs}),
            labels,
            _declared_surface(self._source, sample.path) if surface is None else surface,
            problem,
            sample.split,
            sample.position.sequence
            if sample.position and not self._source.group
            else named_group(self._source, sample.path),
            sample.position,
            sample.attributes,
        )
        self._records.append(record)
        return record


def _declared_surface(source: Source, path: str) -> int | None:
    surface = source.surface
    if isinstance(surface, dict):
        surface = next((name for rule, name in surface.items() if re.search(rule, path)), None)
    return None if surface is None else SURFACES.index(surface)


def named_group(source: Source, path: str) -> str | None:
    """What the name says of the photo, place or specimen that a picture is from."""
    if source.group in ("", "source", "folder"):
        return {"": None, "source": "/", "folder": f"{folder_of(path)}/"}[source.group]
    if not (found := re.search(source.group, path)):
        return None
    parts, block = found.groups("") or (found[0],), source.group_block
    return "/".join(
        str(int(part) // block) if block and part.isdecimal() else part for part in parts
    )
