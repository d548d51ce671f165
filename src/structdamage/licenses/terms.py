"""What each licence allows and demands. An unknown licence allows nothing."""

import re
from collections.abc import Iterable, Iterator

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
        """`use` is one that `check_use` accepts; None asks for nothing."""
        by_use = {
            None: True,
            "commercial": self.commercial_use,
            "redistribute": self.redistributable,
        }
        return by_use[use]

    @property
    def freedom(self) -> tuple[int, int]:
        """Orders terms from the strictest to the most usable."""
        permissions = sum((self.commercial_use, self.redistributable))
        return permissions, -len(self.obligations)


def check_use(use: str | None) -> None:
    if use not in (None, "commercial", "redistribute"):
        raise UserError(f"--use is commercial or redistribute, not {use!r}.")


def _creative_commons() -> Iterator[Terms]:
    obligation_of = {
        "BY": "credit",
        "NC": "non-commercial",
        "SA": "share-alike",
        "ND": "no-derivatives",
    }
    for kind in ("BY", "BY-SA", "BY-NC", "BY-NC-SA", "BY-ND", "BY-NC-ND"):
        elements = kind.split("-")
        adaptable = "ND" not in elements  # a build turns pictures and redraws annotations
        for version in ("2.0", "2.5", "3.0", "4.0"):
            yield Terms(
                license=f"CC-{kind}-{version}",
                commercial_use="NC" not in elements,
                redistributable=adaptable,
                models_shareable=adaptable,
                obligations=tuple(obligation_of[element] for element in elements),
            )


def _open(*names: str, obligations: tuple[str, ...]) -> Iterator[Terms]:
    for name in names:
        yield Terms(
            license=name,
            commercial_use=True,
            redistributable=True,
            models_shareable=True,
            obligations=obligations,
        )


def _research_only(*names: str, models_shareable: bool) -> Iterator[Terms]:
    for name in names:
        yield Terms(
            license=f"LicenseRef-{name}",
            models_shareable=models_shareable,
            obligations=("credit", "non-commercial", "no-sharing"),
        )


def _known_terms() -> Iterator[Terms]:
    yield from _creative_commons()
    yield from _open("CC0-1.0", "PDDL-1.0", "Unlicense", obligations=())
    yield from _open(
        "ODC-By-1.0", "etalab-2.0", "OGL-UK-3.0", "DL-DE-BY-2.0", obligations=("credit",)
    )
    yield from _open(
        "MIT",
        "Apache-2.0",
        "BSD-2-Clause",
        "BSD-3-Clause",
        "CDLA-Permissive-1.0",
        "CDLA-Permissive-2.0",
        obligations=("credit", "notice"),
    )
    yield from _open(
        "ODbL-1.0",
        "CDLA-Sharing-1.0",
        "GPL-2.0-only",
        "GPL-2.0-or-later",
        "GPL-3.0-only",
        "GPL-3.0-or-later",
        obligations=("credit", "notice", "share-alike"),
    )
    yield from _research_only(
        "CrackForest-noncommercial",
        "DeepCrack-noncommercial",
        "CODEBRIM",
        "NVIDIA-noncommercial",  # SegFormer's pretrained encoder
        models_shareable=True,
    )
    # These forbid all sharing, or some of their terms are not published.
    yield from _research_only(
        "S2DS-academic",
        "GAPs-academic",
        "CrackIT-academic",
        "CrackTree-academic",
        "CrackVision12K-noncommercial",
        models_shareable=False,
    )
    yield Terms("LicenseRef-CrSpEE-image-rights-unclear", obligations=("credit", "no-sharing"))
    yield Terms(
        PROPRIETARY, commercial_use=True, models_shareable=True, obligations=("no-sharing",)
    )
    yield Terms(UNKNOWN, obligations=("ask-the-owner",))


KNOWN = {terms.license: terms for terms in _known_terms()}
OBLIGATIONS = {
    "credit": "Name the authors and the licence, and say that the data was changed.",
    "notice": "Pass on the copyright notice and the licence text.",
    "share-alike": "Share adaptations only under the same licence.",
    "non-commercial": "No commercial use.",
    "no-derivatives": "Do not share changed versions.",
    "no-sharing": "Do not pass the data on.",
    "ask-the-owner": "The terms are unknown: ask the owner before any use.",
}


def _letters_and_digits(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


_BY_SPELLING = {_letters_and_digits(name): terms for name, terms in KNOWN.items()} | {
    "proprietary": KNOWN[PROPRIETARY],
    "unknown": KNOWN[UNKNOWN],
    "cc0": KNOWN["CC0-1.0"],
    "gpl20": KNOWN["GPL-2.0-only"],
    "gpl30": KNOWN["GPL-3.0-only"],
}


def terms_of(expression: str) -> Terms:
    """The terms of one licence, however it is spaced or capitalised, or of several with AND."""
    return combine(_terms_of_one(name.strip()) for name in expression.split(" AND "))


def _terms_of_one(name: str) -> Terms:
    known = _BY_SPELLING.get(_letters_and_digits(name))
    if known:
        return known
    if re.fullmatch(r"LicenseRef-[A-Za-z0-9.-]+", name):
        return msgspec.structs.replace(KNOWN[UNKNOWN], license=name)
    hint = suggest(name, [*KNOWN, "proprietary"])
    raise UserError(
        f"license {name!r} is not one whose terms we know. {hint}"
        ' For other terms write license = "LicenseRef-NAME", and state commercial_use,'
        " redistributable and the permission behind them."
    )


def combine(parts: Iterable[Terms]) -> Terms:
    """The terms of something that contains all these parts."""
    distinct = set(parts)
    names: set[str] = set()
    obligations: set[str] = set()
    for terms in distinct:
        names.update(terms.license.split(" AND "))
        obligations.update(terms.obligations)
    return Terms(
        license=" AND ".join(sorted(names)),
        commercial_use=all(terms.commercial_use for terms in distinct),
        redistributable=all(terms.redistributable for terms in distinct),
        models_shareable=all(terms.models_shareable for terms in distinct),
        obligations=tuple(duty for duty in OBLIGATIONS if duty in obligations),
    )


def permitted(terms: Terms, commercial_use: bool | None, redistributable: bool | None) -> Terms:
    """The terms after a recorded permission (or ban) from the owner. None changes nothing."""
    lifted: set[str] = set()
    if commercial_use:
        lifted |= {"non-commercial", "ask-the-owner"}
    if redistributable:
        lifted |= {"no-sharing", "ask-the-owner"}
    return Terms(
        license=terms.license,
        commercial_use=terms.commercial_use if commercial_use is None else commercial_use,
        redistributable=terms.redistributable if redistributable is None else redistributable,
        models_shareable=terms.models_shareable if redistributable is None else redistributable,
        obligations=tuple(duty for duty in terms.obligations if duty not in lifted),
    )
