"""Find copies in any folders, or the photos that a dataset already holds. Changes no file."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import msgspec

from structdamage.builders.files.photos import find_photos
from structdamage.dataset.reader import Dataset
from structdamage.errors import UserError
from structdamage.matching.duplicates import Copies, find_copies
from structdamage.matching.links import Relation
from structdamage.matching.pictures import Fingerprinted, Picture, fingerprint_photos
from structdamage.matching.relatives import related_among, related_in
from structdamage.storage import Location
from structdamage.workers import Workers, no_collection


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
    # Crops, versions and overlaps: of the sharpest copies, or of photos and a dataset's rows.
    related: list[Relation] = []


def dedup(
    paths: Location | Iterable[Location],
    *,
    against: Location | None = None,
    sheet: Location | None = None,
    trace: bool = True,
    workers: int | None = None,
) -> DedupResult:
    """Find the copies and relatives among some photos, or those that a dataset holds.

    Args:
        paths: Folders or image files.
        against: A built folder, or ORG/NAME on the Hub, in which to look for the photos.
        sheet: A new .png or .jpg file on which to draw a sample of what was found.
        trace: Also search for crops, tiles, overlaps and augmented versions.
        workers: How many processes to use; by default one for each core.

    Returns:
        The sets of copies, the related pictures, and the files that could not be read.

    Raises:
        UserError: A path does not exist or holds no images, `against` is no dataset, or
            `sheet` exists already.
    """
    if sheet:
        _check_sheet(Path(sheet))
    dataset = Dataset(against) if against else None
    held: list[Held] = []
    related: list[Relation] = []
    with no_collection(), Workers(workers) as pool:
        photos, unlisted = find_photos(paths)
        scanned = fingerprint_photos(photos, pool)
        if dataset:
            held = _find_held(scanned, dataset)
            sets = _sets_by_photo(held)
            if trace:
                related = related_in(dataset, _not_held(scanned, held), pool)
        else:
            copies = find_copies(scanned.pictures, scanned.signatures, pool)
            sets = _sets_of_copies(scanned, copies)
            if trace:
                related = _related(scanned, copies, pool)
    if sheet:
        from structdamage.matching.sheet import draw_sheet

        draw_sheet(
            [*sets, *([each.first, each.second] for each in related)],
            scanned.photos,
            dataset,
            Path(sheet),
        )
    return DedupResult(
        images=len(scanned.photos),
        duplicates=sets,
        held=held,
        unreadable=unlisted | scanned.unreadable,
        related=related,
    )


def _check_sheet(sheet: Path) -> None:
    if sheet.exists() or sheet.suffix.lower() not in (".png", ".jpg"):
        raise UserError(f"--sheet {sheet}: name a .png or .jpg file that does not exist yet.")


def _related(scanned: Fingerprinted, copies: Copies, pool: Workers) -> list[Relation]:
    leaders = {index: scanned.pictures[index] for index in sorted(set(copies.leader))}
    paths = [photo.path for photo in scanned.photos]
    return related_among(leaders, paths, copies.hints(), scanned.signatures, pool)


def _not_held(scanned: Fingerprinted, held: list[Held]) -> dict[str, Picture]:
    held_paths = {entry.path for entry in held}
    pairs = zip(scanned.photos, scanned.pictures)
    return {photo.path: picture for photo, picture in pairs if photo.path not in held_paths}


def _sets_of_copies(scanned: Fingerprinted, copies: Copies) -> list[list[str]]:
    copies_of = defaultdict(list)
    for index, leader in enumerate(copies.leader):
        if index != leader:
            copies_of[leader].append(scanned.photos[index].path)
    return sorted(
        [scanned.photos[leader].path, *sorted(paths)] for leader, paths in copies_of.items()
    )


def _find_held(scanned: Fingerprinted, dataset: Dataset) -> list[Held]:
    from structdamage.matching.lookup import Queries, collection_of, look_up

    queries = Queries(
        keys=[picture.sha256 for picture in scanned.pictures],
        signatures=scanned.signatures,
        read=lambda index: scanned.photos[index].file.read(),
    )
    manifest = dataset.manifest("id", "split").to_pydict()
    split_of = dict(zip(manifest["id"], manifest["split"]))
    held = [
        Held(path=scanned.photos[match.query].path, id=match.id, split=split_of[match.id])
        for match in look_up(queries, collection_of(dataset, keys=queries.keys))
        if match.is_same
    ]
    return sorted(held, key=lambda entry: (entry.path, entry.id))


def _sets_by_photo(held: list[Held]) -> list[list[str]]:
    ids_of = defaultdict(list)
    for entry in held:
        ids_of[entry.path].append(entry.id)
    return [[path, *ids] for path, ids in ids_of.items()]
