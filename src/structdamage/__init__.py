"""Merge public crack datasets into one, with provenance, licences, no copies and no leaks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from structdamage.errors import UserError as UserError

if TYPE_CHECKING:
    from structdamage.builders.declarations import sources as sources
    from structdamage.builders.downloads import download as download
    from structdamage.cards.report import report as report
    from structdamage.exports.export import export as export
    from structdamage.harmonize.build import build as build
    from structdamage.harmonize.dedup import dedup as dedup
    from structdamage.hub.push import push as push
    from structdamage.licenses.audit import audit as audit
    from structdamage.showcase import demo as demo

# Imported on first use, so that each command loads only what it needs.
_HOMES = {
    "audit": "licenses.audit",
    "build": "harmonize.build",
    "dedup": "harmonize.dedup",
    "demo": "showcase",
    "download": "builders.downloads",
    "export": "exports.export",
    "push": "hub.push",
    "report": "cards.report",
    "sources": "builders.declarations",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'structdamage' has no attribute {name!r}")
    return getattr(import_module(f"structdamage.{_HOMES[name]}"), name)
