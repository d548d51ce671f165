"""The one pass over the images: validity, size, flags, fingerprints and annotations."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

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
from structdamage.harmonize.scanning.tile_files import TileFiles
from structdamage.imaging.decode import DEEP_MODES, Luma, decode_luma
from structdamage.imaging.encode import needed_repairs
from structdamage.matching.batches import Decoder
from structdamage.matching.fingerprint import phashes, signatures
from structdamage.storage import Cache
from structdamage.taxonomy import SURFACES


class ScanTask(msgspec.Struct):
    source: Source
    samples: list[Sample]
    result: Path

    @property
    def pack(self) -> Path:
        """Where its tiles go, if it cuts any."""
        return self.result.with_suffix(".pack")

    def is_done(self) -> bool:
        return self.result.exists() and (not self.source.tile or self.pack.exists())


class Scan(msgspec.Struct):
    records: list[Record]
    signatures: bytes
    rejected: list[LeftOut]


def run_scan(task: ScanTask) -> None:
    """The result goes to the cache, from where a killed build resumes."""
    Cache(task.result.parent).save(task.result.name, Scanner(task).scan())


class _Annotated(NamedTuple):
    labels: Labels | None
    repairs: Sequence[str] = ()
    problem: str | None = None  # why its annotation was set aside


class Scanner:
    def __init__(self, task: ScanTask) -> None:
        self._task = task
        self._source = task.source
        self._label_map = LabelMap(task.source)
        self._decoder = Decoder()
        self._records: list[Record] = []
        self._rejected: list[LeftOut] = []
        self._by_tags: dict[tuple[object, ...], _Annotated] = {}

    def scan(self) -> Scan:
        if self._source.tile:
            self._scan_as_tiles(self._source.tile)
        else:
            self._scan_whole()
        thumbnails = self._decoder.thumbnails()
        for record, phash in zip(self._records, phashes(thumbnails).tolist()):
            record.phash = phash
        return Scan(
            records=self._records,
            signatures=signatures(thumbnails).tobytes(),
            rejected=self._rejected,
        )

    def _scan_whole(self) -> None:
        samples = self._task.samples
        for read, sample in zip(read_ahead(sample.image for sample in samples), samples):
            try:
                data = read()
                sha256, luma = self._decoder.decode(data)
            except BadInput as problem:
                self._reject(sample, problem)
                continue
            self._add(sample, data, sha256, luma, self._annotations(sample, luma))
            if luma.has_more_frames:
                self._reject_later_frames(sample)

    def _scan_as_tiles(self, side: int) -> None:
        pack = self._task.pack
        files = (tile for sample in self._task.samples for tile in self._tiles(sample, side))
        places = write_pack(pack, files)
        for record in self._records:
            record.image = in_pack(pack, *places[record.path])

    def _tiles(self, sample: Sample, side: int) -> Iterator[tuple[str, list[bytes]]]:
        try:
            data = sample.image.read()
            luma = decode_luma(data, side)
            files = TileFiles(data, luma)
        except BadInput as problem:
            self._reject(sample, problem)
            return
        if luma.has_more_frames:
            self._reject_later_frames(sample)
        photo = self._annotations(sample, luma)
        repairs = [*photo.repairs, "tiled"]
        if luma.mode in DEEP_MODES or luma.is_deep_colour:
            repairs.append("reduced-to-8-bits")
        photo_sha256 = sample.source_sha256 or hashlib.sha256(data).hexdigest()

        has_shapes = photo.labels is not None and photo.labels.boxes is not None
        doubts = tiles.doubtful_places(sample.notes, self._source, luma) if has_shapes else []
        for tile in tiles.cut(
            luma.size_wh, photo.labels, side, doubts, may_overlap=self._source.tile_overlap
        ):
            file = files.of(tile.xywh)
            sha256, tile_luma = self._decoder.decode(file)
            annotated = _Annotated(labels=tile.labels, repairs=repairs, problem=photo.problem)
            record = self._add(sample, file, sha256, tile_luma, annotated)
            record.path = sample.path + tile.suffix
            record.source_sha256 = photo_sha256
            if photo.labels and photo.labels.surface is not None:
                record.surface = photo.labels.surface
            yield record.path, [file]

    def _annotations(self, sample: Sample, luma: Luma) -> _Annotated:
        if not sample.notes:
            return _Annotated(labels=None)
        # Thousands of pictures in one class folder share one result.
        is_only_tagged = all(type(note) is Tags for note in sample.notes)
        if not is_only_tagged or self._source.bad_annotations:
            return self._read_annotations(sample, luma)
        tags = tuple(sample.notes)
        if tags not in self._by_tags:
            self._by_tags[tags] = self._read_annotations(sample, luma)
        return self._by_tags[tags]

    def _read_annotations(self, sample: Sample, luma: Luma) -> _Annotated:
        harmonizer = Harmonizer(self._source, self._label_map, luma)
        try:
            labels = harmonizer.read(sample.path, sample.notes)
        except BadInput as problem:
            return _Annotated(labels=None, repairs=["annotation-set-aside"], problem=str(problem))
        return _Annotated(labels=labels, repairs=harmonizer.repairs)

    def _reject(self, sample: Sample, problem: BadInput) -> None:
        self._rejected.append(LeftOut(path=sample.path, is_image=True, reason=str(problem)))

    def _reject_later_frames(self, sample: Sample) -> None:
        """Of an animation or a burst. The pages of a TIFF are samples already."""
        reason = (
            "extra-frames: only the file's first frame was read; save each as a file of its own"
        )
        self._rejected.append(LeftOut(path=f"{sample.path}#frame=1", is_image=True, reason=reason))

    def _add(
        self, sample: Sample, data: bytes, sha256: str, luma: Luma, annotated: _Annotated
    ) -> Record:
        surface = annotated.labels.surface if annotated.labels else None
        if surface is None:
            surface = _declared_surface(self._source, sample.path)
        width, height = luma.size_wh
        record = Record(
            image=sample.image,
            sha256=sha256,
            size_bytes=len(data),
            width=width,
            height=height,
            is_colour=luma.is_colour,
            mean_level=luma.mean_level,
            source=self._source.name,
            path=sample.path,
            source_sha256=sample.source_sha256 or sha256,
            flags=quality_flags(luma),
            repairs=sorted({*sample.repairs, *needed_repairs(data, luma), *annotated.repairs}),
            labels=annotated.labels,
            surface=surface,
            problem=annotated.problem,
            split=sample.split,
            group=named_group(self._source, sample.path),
            position=sample.position,
            attributes=sample.attributes,
        )
        self._records.append(record)
        return record


def _declared_surface(source: Source, path: str) -> int | None:
    if not isinstance(source.surface, dict):
        return None if source.surface is None else SURFACES.index(source.surface)
    for pattern, surface in source.surface.items():
        if re.search(pattern, path):
            return SURFACES.index(surface)
    return None


def named_group(source: Source, path: str) -> str | None:
    """What the name says of the photo, place or specimen that a picture is from."""
    if not source.group:
        return None
    if source.group == "source":
        return "/"
    if source.group == "folder":
        return f"{folder_of(path)}/"
    match = re.search(source.group, path)
    if not match:
        return None
    parts = []
    for part in match.groups("") or (match[0],):
        if source.group_block and part.isdecimal():
            part = str(int(part) // source.group_block)
        parts.append(part)
    return "/".join(parts)
