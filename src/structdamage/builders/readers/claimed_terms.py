"""The licence that a Roboflow download names. Anyone can upload others' pictures under any."""

import re

from structdamage.builders.inventory import Inventory
from structdamage.builders.readers.sampling import head
from structdamage.builders.settings import SETTINGS_FILE
from structdamage.errors import UserError
from structdamage.licenses.terms import UNKNOWN, terms_of

_CLAIM = re.compile(r"^License: *(\S.*?)\s*$", re.MULTILINE)


def advise_of_claimed_terms(inventory: Inventory) -> None:
    """Or "its licence is unknown" would look like an oversight."""
    if inventory.source.license != UNKNOWN:
        return
    for path, ref in inventory.find("readme.dataset.txt").items():
        claim = _CLAIM.search(head(ref))
        if not claim:
            continue
        try:
            license = terms_of(claim[1]).license
        except UserError:  # such as "Private" or "undefined"
            continue
        inventory.advice.append(
            f"{path} says {claim[1]}, but its uploader may not own the pictures. If you trust it,"
            f' write license = "{license}" in {SETTINGS_FILE}.'
        )
