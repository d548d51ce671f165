"""What each licence allows and demands. An unknown licence allows nothing."""

import re
from collections.abc import Iterable

import msgspec

from structdamage.errors import UserError, suggest

UNKNOWN = "NOASSERTION"
PROPRIETARY = "LicenseRef-Proprietary"


class Terms(msgspec.Struct, frozen=True):
    license: str  # an SPDX expression
    commercial_use: bool = False
    redistributable: bool = False
    models_shareable: bool = False  # may a model trained on it be published?
    obligations: tuple[str, ...] = ()

    def allows(self, use: str | None) -> bool:
        return {
            None: True,
            "commercial": self.commercial_use,
            "redistribute": self.redistributable,
        }[use]

    @property
    def freedom(self) -> tuple[int, int]:
        """Orders terms from the strictest to the most usable."""
        return self.commercial_use + self.redistributable, -len(self.obligations)


def check_use(use: str | None) -> None:
    if use not in (None, "commercial", "redistribute"):
        raise UserError(f"--use is commercial or redistribute, not {use!r}.")


def _creative_commons() -> Iterable[Terms]:
    duties = {"NC": "non-commercial", "SA": "share-alike", "ND": "no-derivatives"}
    for kind in ("BY", "BY-SA", "BY-NC", "BY-NC-SA", "BY-ND", "BY-NC-ND"):
        obligations = ("credit", *(duties[part] for part in kind.split("-")[1:]))
        adaptable = "ND" not in kind  # a build turns pictures and redraws annotations
        for version in ("2.0", "2.5", "3.0", "4.0"):
            yield Terms(f"CC-{kind}-{version}", "NC" not in kind, adaptable, adaptable, obligations)


def _open(names: str, *obligations: str) -> Iterable[Terms]:
    return (Terms(name, True, True, True, obligations) for name in names.split())


def _research_only(names: str, models_shareable: bool) -> Iterable[Terms]:
    duties = ("credit", "non-commercial", "no-sharing")
    return (
        Terms(f"LicenseRef-{name}", False, False, models_shareable, duties)
        for name in names.split()
    )


KNOWN = {
    terms.license: terms
    for terms in (
        *_creative_commons(),
        *_open("CC0-1.0 PDDL-1.0 Unlicense"),
        *_open("ODC-By-1.0 etalab-2.0 OGL-UK-3.0 DL-DE-BY-2.0", "credit"),
        *_open("MIT Apache-2.0 BSD-2-Clause BSD-3-Clause", "credit", "notice"),
        *_open("CDLA-Permissive-1.0 CDLA-Permissive-2.0", "credit", "notice"),
        *_open("ODbL-1.0 CDLA-Sharing-1.0", "credit", "notice", "share-alike"),
        *_open("GPL-2.0-only GPL-2.0-or-later", "credit", "notice", "share-alike"),
        *_open("GPL-3.0-only GPL-3.0-or-later", "credit", "notice", "share-alike"),
        *_research_only("CrackForest-noncommercial DeepCrack-noncommercial CODEBRIM", True),
        *_research_only("NVIDIA-noncommercial", True),  # SegFormer's pretrained encoder
        # These forbid all sharing, or some of their terms are not published.
        *_research_only("S2DS-academic GAPs-academic CrackIT-academic CrackTree-academic", False),
        *_research_only("CrackVision12K-noncommercial", False),
        Terms("LicenseRef-CrSpEE-image-rights-unclear", obligations=("credit", "no-sharing")),
        Terms(PROPRIETARY, True, False, True, ("no-sharing",)),
        Terms(UNKNOWN, obligations=("ask-the-owner",)),
    )
}
OBLIGATIONS = {
    "credit": "Name the authors and the licence, and say that the data was changed.",
    "notice": "Pass on the copyright notice and the licence text.",
    "share-alike": "Share adaptations only under the same licence.",
    "non-commercial": "No commercial use.",
    "no-derivatives": "Do not share changed versions.",
    "no-sharing": "Do not pass the data on.",
    "ask-the-owner": "The terms are unknown: ask the owner before any use.",
}


def _squash(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_SPELLING = {_squash(name): terms for name, terms in KNOWN.items()} | {
    "proprietary": KNOWN[PROPRIETARY],
    "unknown": KNOWN[UNKNOWN],
    "cc0": KNOWN["CC0-1.0"],
    "gpl20": KNOWN["GPL-2.0-only"],
    "gpl30": KNOWN["GPL-3.0-only"],
}


def terms_of(expression: str) -> Terms:
    """The terms of one licence, however it is spaced or capitalised, or of several with AND."""
    return combine(_one(name.strip()) for name in expression.split(" AND "))


def _one(name: str) -> Terms:
    if known := _BY_SPELLING.get(_squash(name)):
        return known
    if re.fullmatch(r"LicenseRef-[A-Za-z0-9.-]+", name):
        return msgspec.structs.replace(KNOWN[UNKNOWN], license=name)
    raise UserError(
        f"license {name!r} is not one whose terms we know. {suggest(name, [*KNOWN, 'proprietary'])}"
        ' For other terms write license = "LicenseRef-NAME", and state commercial_use,'
        " redistributable and the permission behind them."
    )


def combine(parts: Iterable[Terms]) -> Terms:
    """The terms of something that contains all these parts."""
    distinct = set(parts)
    return Terms(
        " AND ".join(sorted({name for terms in distinct for name in terms.license.split(" AND ")})),
        all(terms.commercial_use for terms in distinct),
        all(terms.redistributable for terms in distinct),
        all(terms.models_shareable for terms in distinct),
        tuple(duty for duty in OBLIGATIONS if any(duty in t.obligations for t in distinct)),
    )


def permitted(terms: Terms, commercial_use: bool | None, redistributable: bool | None) -> Terms:
    """The terms after a recorded permission (or ban) from the owner."""
    lifted = {"non-commercial"} if commercial_use else set()
    lifted |= {"no-sharing"} if redistributable else set()
    lifted |= {"ask-the-owner"} if lifted else set()
    return Terms(
        terms.license,
        terms.commercial_use if commercial_use is None else commercial_use,
        terms.redistributable if redistributable is None else redistributable,
        terms.models_shareable if redistributable is None else redistributable,
        tuple(duty for duty in terms.obligations if duty not in lifted),
    )
