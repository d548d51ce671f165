"""Official splits given as lists of images: train.txt, val.txt, test.txt.

They go with any format, so they are read for every source, after its readers.
"""

from structdamage.builders.inventory import Inventory, stem_of
from structdamage.builders.sample import Sample
from structdamage.builders.vocabulary import split_named
from structdamage.errors import BadInput


def read(inventory: Inventory) -> None:
    for path in inventory.find(".txt"):
        split = split_named(stem_of(path))
        if not split:
            continue
        try:
            lines = inventory.take(path).text().splitlines()
        except BadInput as problem:
            inventory.skipped[path] = problem
            continue
        for line in lines:
            images = _images_on(line, inventory, list_path=path)
            if len(images) == 1 and not images[0].split:
                images[0].split = split


def _images_on(line: str, inventory: Inventory, list_path: str) -> list[Sample]:
    fields = line.split()
    if not fields:
        return []
    # Some lists go on to name the mask, and some names hold spaces.
    by_first_field = inventory.images_called(fields[0], near=list_path)
    return by_first_field or inventory.images_called(line, near=list_path)
