"""What the checks find, and the one ranking that is made of it.

Every check gives the chance that a label is wrong, so that any two doubts can be compared.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from structdamage.suspects.entries import Prediction, Reason, Related, Suspect

USUAL_ERROR_RATE = 0.03  # of labels, before anything is known about one
_NOTABLE_CHANCE = 0.05  # less is hardly more than that of any label
_LEAST_CHANCE = 0.01
_TIMES_THE_MEDIAN = 5
_MINOR_SHARE = 0.1  # a reason with less of its row's score is not given
_MOST_RELATED = 4


class Kind(StrEnum):
    COPY = "copy disagrees"
    OVERLAP = "overlap disagrees"
    OWN_LABELS = "label and drawing disagree"
    CLASS = "class does not fit"
    MASK = "mask does not fit"
    BOXES = "boxes do not fit"
    ODD_BOX = "odd box"
    MODEL = "model disagrees"


@dataclass(frozen=True, kw_only=True, slots=True)
class Doubt:
    row_id: str
    chance: float
    kind: Kind
    detail: str
    notable_chance: float = _NOTABLE_CHANCE  # below it, the doubt is not listed
    suggested_label: str | None = None
    prediction: Prediction | None = None
    related: Sequence[Related] = ()


def notable_chance_among(chances: np.ndarray) -> float:
    """Where a check clears most rows, a slight doubt stands out. Where it cannot, none does."""
    return float(np.clip(_TIMES_THE_MEDIAN * np.median(chances), _LEAST_CHANCE, _NOTABLE_CHANCE))


def ranked(doubts: Iterable[Doubt]) -> list[Suspect]:
    """One suspect for each row with a doubt worth a look, most suspect first."""
    by_row = defaultdict(list)
    for doubt in sorted(doubts, key=lambda doubt: (-doubt.chance, doubt.row_id, doubt.detail)):
        if doubt.chance >= doubt.notable_chance:
            by_row[doubt.row_id].append(doubt)
    return [_suspect(own) for own in by_row.values()]


def _suspect(doubts: list[Doubt]) -> Suspect:
    """Its score is that of the strongest, since one fault often trips several checks."""
    strongest = doubts[0]
    given = [doubt for doubt in doubts if doubt.chance >= _MINOR_SHARE * strongest.chance]
    # The versions of one photo would each say the same. They are still shown beside the row.
    overlaps = [doubt for doubt in given if doubt.kind is Kind.OVERLAP]
    worded = [doubt for doubt in given if doubt.kind is not Kind.OVERLAP or doubt is overlaps[0]]
    reasons = [Reason(kind=str(doubt.kind), detail=doubt.detail) for doubt in worded]
    related = [other for doubt in given for other in doubt.related]
    return Suspect(
        id=strongest.row_id,
        score=round(strongest.chance, 4),
        reasons=list(dict.fromkeys(reasons)),
        suggested_label=strongest.suggested_label,
        prediction=next((doubt.prediction for doubt in given if doubt.prediction), None),
        related=list(dict.fromkeys(related))[:_MOST_RELATED],
    )


def highest_chances(doubts: Iterable[Doubt]) -> dict[str, float]:
    """By row id."""
    chances: dict[str, float] = {}
    for doubt in doubts:
        chances[doubt.row_id] = max(doubt.chance, chances.get(doubt.row_id, 0))
    return chances


def odds_of(chance: float) -> float:
    """Bounded, since no check is so sure that a contradiction could not overrule it."""
    chance = min(max(chance, 0.002), 0.99)
    return chance / (1 - chance)


def share_of_blame(own_odds: float, other_odds: float, *, innocence: float) -> float:
    """The chance that a label is wrong, given that another one contradicts it.

    The odds are those of each being wrong before that was known. `innocence` is how often two
    right labels differ in this way.
    """
    return own_odds / (own_odds + other_odds + innocence)
