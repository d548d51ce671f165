"""CODEBRIM's crops, whose flags are all in two XML files."""

from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.documents import parse_xml
from structdamage.builders.readers.reader import Reader
from structdamage.builders.readers.voc import flagged_labels
from structdamage.builders.sample import Tags
from structdamage.errors import BadInput


def claims(inventory: Inventory) -> Files:
    return inventory.find("metadata/background.xml", "metadata/defects.xml")


def read(inventory: Inventory, files: Files) -> None:
    for path in files:
        try:
            defects = parse_xml(inventory.take(path).read())
        except BadInput as problem:
            inventory.skipped[path] = problem
            continue
        for defect in defects:
            note = Tags(path, tags=tuple(flagged_labels(defect)))
            inventory.attach(note, defect.get("name", ""), near=path)


READER = Reader(name="codebrim", claims=claims, read=read, is_detected=False, is_quirk=True)
