"""The two kinds of failure that are not our bugs."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """The user must fix something. The message says where, what and how."""


class BadInput(Exception):
    """One file is unusable. It is recorded under `code`, and the work goes on."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail

    def __str__(self) -> str:
        return f"{self.code}: {self.detail}"


def suggest(word: str, known: Iterable[str], listed: int | None = None) -> str:
    """A sentence naming the closest known word, or else the first `listed` of them."""
    by_lower_case = {name.lower(): name for name in known}
    closest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    if closest:
        return f"Did you mean {by_lower_case[closest[0]]!r}?"
    choices = list(by_lower_case.values())[:listed]
    return f"Choose from: {', '.join(choices)}."


def require_positive(option: str, value: float | None) -> None:
    if value is not None and not 0 < value < float("inf"):
        raise UserError(f"{option} must be above 0, not {value}.")
