"""Class folders."""

from structdamage.builders.inventory import Inventory, folder_of
from structdamage.builders.sample import Tags
from structdamage.builders.vocabulary import LabelMap, is_structural
from structdamage.taxonomy import SURFACES, UNDAMAGED


def read(inventory: Inventory) -> None:
    labels = LabelMap(inventory.source)
    bare = [sample for sample in inventory.samples.values() if not sample.notes]
    folders = {folder_of(sample.path) for sample in bare}
    is_only_format = len(bare) == len(inventory.samples)
    notes = {}
    for folder in folders:
        # Beside boxes or masks, an outer folder's name is no verdict on an image that lacks them.
        names = folder.split("/")[0 if is_only_format else -1 :]
        names = [name for name in names if labels.get(name) or not is_structural(name)]
        surfaces = [name for name in names if labels.get(name) in SURFACES]
        verdicts = [name for name in names if labels.get(name) not in (None, *SURFACES)]
        has_siblings = is_only_format and len(folders) > 1
        if tags := surfaces[-1:] + verdicts[-1:] or names[-1:] * has_siblings:
            notes[folder] = Tags(folder, tuple(tags))
    for sample in bare:
        if note := notes.get(folder_of(sample.path)):
            sample.notes.append(note)
    tags_seen = sorted({tag for note in notes.values() for tag in note.tags})
    inventory.saw_labels(tag for tag in tags_seen if labels.get(tag) != UNDAMAGED)
