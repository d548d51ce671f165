"""Find copies in any folders, or the photos that a dataset already holds. Changes no file."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec
import numpy as np

from structdamage.builders.files.photos import Photo, find_photos
from structdamage.builders.files.reference import FileRef, read_ahead
from structdamage.dataset.reader import Dataset
from structdamage.errors import BadInput, UserError
from structdamage.imaging.decode import decode_upright_luma
from structdamage.imaging.turns import turn_pixels
from structdamage.matching.batches import Decoder, batches
from structdamage.matching.candidates import best_matches
from structdamage.matching.compare import same_picture
from structdamage.matching.duplicates import SUSPECT, TRIES, find_copies
from structdamage.matching.fingerprint import signatures, similarity
from structdamage.matching.pictures import Picture
from structdamage.progress import track
from structdamage.storage import Location
from structdamage.workers import Workers, no_collection

_SHEET_ROWS, _SHEET_COLUMNS, _SHEET_SIDE = 40, 6, 200


class Held(msgspec.Struct):
    """A photo that a dataset holds."""

    path: str
    id: str
    split: str


class DedupResult(msgspec.Struct):
    images: int
    # Each set has the sharpest copy first. Against a dataset: the photo, then its rows' ids.
    duplicates: list[list[str]]
    held: list[Held]
    unreadable: dict[str, str]


def dedup(
    paths: Location | Iterable[Location],
    *,
    against: Location | None = None,
    sheet: Location | None = None,
    workers: int | None = None,
) -> DedupResult:
    """`sheet` names a new picture file on which to show the copies."""
    if sheet and (Path(sheet).exists() or Path(sheet).suffix.lower() not in (".png", ".jpg")):
        raise UserError(f"--sheet {sheet}: name a .png or .jpg file that does not exist yet.")
    dataset = Dataset(against) if against else None
    with no_collection(), Workers(workers) as pool:
        found, unreadable = find_photos(paths)
        photos, pictures, marks = fingerprint(found, pool, unreadable)
        if dataset:
            held = find_held(photos, pictures, marks, dataset)
            ids = defaultdict(list)
            for entry in held:
                ids[entry.path].append(entry.id)
            sets = [[path, *rows] for path, rows in ids.items()]
        else:
            held, members = [], defaultdict(list)
            for index, leader in enumerate(find_copies(pictures, marks, pool).leader):
                members[leader].append((index != leader, photos[index].path))
            sets = sorted([path for _, path in sorted(own)] for own in members.values() if own[1:])
    if sheet:
        _draw_sheet(sets, photos, dataset, Path(sheet))
    return DedupResult(len(photos), sets, held, unreadable)


def fingerprint(
    found: list[Photo], pool: Workers, unreadable: dict[str, str]
) -> tuple[list[Photo], list[Picture], np.ndarray]:
    """The photos that decode, with their signatures. The others are added to `unreadable`."""
    parts = batches(found, lambda photo: (photo.file.size_bytes, photo.relative))
    tasks = [msgspec.msgpack.encode([photo.file for photo in part]) for part in parts]
    results = pool.map(_fingerprint_files, tasks, "Reading images")
    photos, pictures = [], []
    for part, (outcomes, _) in zip(parts, results):
        for photo, outcome in zip(part, msgspec.msgpack.decode(outcomes, type=list[Picture | str])):
            if isinstance(outcome, str):
                unreadable[photo.path] = outcome
            else:
                photos.append(photo)
                pictures.append(outcome)
    return photos, pictures, np.concatenate([marks for _, marks in results])


def _fingerprint_files(task: bytes) -> tuple[bytes, np.ndarray]:
    decoder, outcomes = Decoder(), list[Picture | str]()
    files = msgspec.msgpack.decode(task, type=list[FileRef])
    for read, file in zip(read_ahead(files), files):
        try:
            sha256, luma = decoder.decode(read())
            outcomes.append(Picture(file, sha256, file.size_bytes, *luma.size_wh, luma.is_colour))
        except BadInput as problem:
            outcomes.append(str(problem))
    return msgspec.msgpack.encode(outcomes), signatures(decoder.thumbnails())


def find_held(
    photos: list[Photo], pictures: list[Picture], marks: np.ndarray, dataset: Dataset
) -> list[Held]:
    manifest = dataset.manifest("id", "duplicate_of", "source_sha256", "split").to_pydict()
    split_of, same_bytes = dict(zip(manifest["id"], manifest["split"])), defaultdict(set)
    for name, survivor, sha256 in zip(*list(manifest.values())[:3]):
        same_bytes[sha256].add(survivor or name)
    matches = {(i, name) for i, p in enumerate(pictures) for name in same_bytes.get(p.sha256, ())}
    ids, known = dataset.signatures()
    suspects, tries = defaultdict(list), [0] * len(photos)
    for index, row, _ in zip(*best_matches(known, marks, SUSPECT)):
        tries[index] += 1
        if (index, ids[row]) not in matches and tries[index] <= TRIES:
            turn = similarity(known[row, None], marks[index, None])[1][0]
            suspects[ids[row]].append((int(index), int(turn)))
    for row in track(dataset.rows_with_ids(suspects, "image"), "Comparing pixels", len(suspects)):
        theirs = decode_upright_luma(row["image"]["bytes"])
        for index, turn in suspects[row["id"]]:
            if same_picture(
                theirs, turn_pixels(decode_upright_luma(photos[index].file.read()), turn)
            ):
                matches.add((index, row["id"]))
    held = (Held(photos[index].path, name, split_of[name]) for index, name in matches)
    return sorted(held, key=lambda entry: (entry.path, entry.id))


def _draw_sheet(
    sets: list[list[str]], photos: list[Photo], dataset: Dataset | None, path: Path
) -> None:
    from structdamage.imaging.overlay import contact_sheet, preview

    shown = [names[:_SHEET_COLUMNS] for names in sets[:: len(sets) // _SHEET_ROWS + 1]]
    wanted = {name for names in shown for name in names}
    small = {p.path: preview(p.file.read(), _SHEET_SIDE) for p in photos if p.path in wanted}
    for row in dataset.rows_with_ids(wanted, "image") if dataset else ():
        small[row["id"]] = preview(row["image"]["bytes"], _SHEET_SIDE)
    path.parent.mkdir(parents=True, exist_ok=True)
    contact_sheet([[(small[name], name) for name in names] for names in shown], _SHEET_SIDE).save(
        path
    )
