"""Images alone. Stating this format keeps any other from being detected."""

from structdamage.builders.inventory import Files, Inventory
from structdamage.builders.readers.reader import Reader, claims_nothing


def read(inventory: Inventory, files: Files) -> None:
    """Every image is a sample already."""


READER = Reader(name="images", claims=claims_nothing, read=read, is_detected=False)
