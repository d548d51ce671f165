"""Class folders."""

from structdamage.builders.inventory import Files, Inventory, folder_of
from structdamage.builders.readers.reader import Reader
from structdamage.builders.sample import Tags
from structdamage.builders.vocabulary import LabelMap, is_structural
from structdamage.taxonomy import SURFACES, UNDAMAGED


def claims(inventory: Inventory) -> Files:
    """The images of which no annotation has said anything."""
    return {path: sample.image for path, sample in inventory.samples.items() if not sample.notes}


def read(inventory: Inventory, files: Files) -> None:
    labels = LabelMap(inventory.source)
    image_folders = list(map(folder_of, files))
    is_only_format = len(files) == len(inventory.samples)
    notes = _notes_by_folder(set(image_folders), labels, is_only_format=is_only_format)
    for path, folder in zip(files, image_folders):
        if folder in notes:
            inventory.samples[path].notes.append(notes[folder])
    tags_seen = {tag for note in notes.values() for tag in note.tags}
    inventory.saw_labels(tag for tag in sorted(tags_seen) if labels.get(tag) != UNDAMAGED)


READER = Reader(name="folders", claims=claims, read=read, is_detected=True)


def _notes_by_folder(
    folders: set[str], labels: LabelMap, *, is_only_format: bool
) -> dict[str, Tags]:
    notes = {}
    for folder in folders:
        names = folder.split("/")
        if not is_only_format:
            # Beside boxes or masks, an outer folder's name is no verdict on an image that lacks them.
            names = names[-1:]
        names = [name for name in names if labels.get(name) or not is_structural(name)]
        tags = _innermost_known(names, labels)
        if not tags and is_only_format and len(folders) > 1:
            tags = names[-1:]  # an unknown name is taken for a class only where it has siblings
        if tags:
            notes[folder] = Tags(folder, tags=tuple(tags))
    return notes


def _innermost_known(names: list[str], labels: LabelMap) -> list[str]:
    """The last name that means a surface, and the last that means anything else."""
    surfaces = [name for name in names if labels.get(name) in SURFACES]
    verdicts = [name for name in names if labels.get(name) not in (None, *SURFACES)]
    return surfaces[-1:] + verdicts[-1:]
