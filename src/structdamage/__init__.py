"""Merge public crack datasets into one, with provenance, licences, no copies and no leaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from structdamage.errors import UserError

if TYPE_CHECKING:
    from structdamage.builders.declarations import sources
    from structdamage.builders.downloads import download
    from structdamage.harmonize.build import build
    from structdamage.harmonize.dedup import dedup
    from structdamage.showcase import demo

__all__ = ["UserError", "build", "dedup", "demo", "download", "sources"]

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "sources": "builders.declarations",
    "download": "builders.downloads",
    "demo": "showcase",
    "build": "harmonize.build",
    "dedup": "harmonize.dedup",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'structdamage' has no attribute {name!r}")
    return getattr(import_module(f"structdamage.{_HOMES[name]}"), name)
