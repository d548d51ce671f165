"""SUT-Crack's list of crack lengths."""

from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.reader import Reader
from structdamage.errors import BadInput


def claims(inventory: Inventory) -> Files:
    return inventory.find("crack length.txt")


def read(inventory: Inventory, files: Files) -> None:
    for path in files:
        try:
            lines = inventory.take(path).text().splitlines()
        except BadInput as problem:
            inventory.skipped[path] = problem
            continue
        for line in lines:
            fields = line.split()
            if len(fields) != 2 or not fields[1].isdecimal():
                continue  # the header, or a blank line
            image_name, length_cm = fields
            for sample in inventory.images_called(image_name, near=path):
                sample.attributes = {"crack_length_cm": int(length_cm)}


READER = Reader(name="sut", claims=claims, read=read, is_detected=False, is_quirk=True)
