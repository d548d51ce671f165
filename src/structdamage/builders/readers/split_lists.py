"""Official splits given as lists of images: train.txt, val.txt, test.txt."""

from structdamage.builders.inventory import Inventory, stem_of
from structdamage.builders.vocabulary import split_named
from structdamage.errors import BadInput


def read(inventory: Inventory) -> None:
    for path in inventory.find(".txt"):
        if not (split := split_named(stem_of(path))):
            continue
        try:
            lines = inventory.take(path).text().splitlines()
        except BadInput as problem:
            inventory.skipped[path] = problem
            continue
        for line in filter(str.strip, lines):
            first = line.split()[0]  # some lists go on to name the mask
            found = inventory.images_called(first, path) or inventory.images_called(line, path)
            if len(found) == 1:
                found[0].split = found[0].split or split
