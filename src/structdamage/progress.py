"""Progress bars on standard error, shown only on a terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def track(items: Iterable[T], description: str, total: float | None = None) -> Iterator[T]:
    if not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # No refresh thread: workers are forked while a bar is showing.
    with Progress(console=Console(stderr=True), auto_refresh=False, transient=True) as bars:
        bar, shown = bars.add_task(escape(description), total=total), 0.0
        for item in items:
            yield item
            bars.advance(bar)
            if time.monotonic() - shown > 0.1:
                bars.refresh()
                shown = time.monotonic()
