"""The manual's page on the catalogue and the taxonomy."""

from structdamage.builders.declarations import sources
from structdamage.cards.render import render
from structdamage.taxonomy import CLASSES


def catalogue_page() -> str:
    return render("sources.md", sources=sources(), classes=CLASSES)
