"""Progress bars on standard error, shown only on a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")
_REFRESH_INTERVAL_S = 0.1


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    """Yield the items, advancing a bar after each."""
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # No refresh thread: workers are forked while a bar is showing.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=True) as bars:
        bar = bars.add_task(escape(description), total=total)
        refreshed_at_s = 0.0
        for item in items:
            yield item
            bars.advance(bar)
            if time.monotonic() - refreshed_at_s > _REFRESH_INTERVAL_S:
                bars.refresh()
                refreshed_at_s = time.monotonic()
