"""Which sources are private: a push may not even name them."""

from functools import cache

from structdamage.licenses.terms import Terms


def is_private(name: str, terms: Terms | None) -> bool:
    """A source of the user's own, unless it is known that it may be shared."""
    return name not in _catalogue() and not (terms and terms.redistributable)


@cache
def _catalogue() -> frozenset[str]:
    from structdamage.builders.declarations import catalogue_names  # slow to import

    return frozenset(catalogue_names())
