"""Results on standard output, as tables or JSON; remarks on standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence


def print_json(result: object) -> None:
    import msgspec

    print(json.dumps(msgspec.to_builtins(result)))


def say(text: str, remark: bool = False) -> None:
    """Names of files may hold control characters or bytes that are no text."""
    stream = sys.stderr if remark else sys.stdout
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", text)
    print(text.encode(stream.encoding, "replace").decode(stream.encoding), file=stream)


def note_unreadable(reasons: dict[str, str]) -> None:
    for path, reason in reasons.items():
        say(f"Note: {path}: {reason}.", remark=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right."""
    rows = list(rows)
    cells = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    is_number = [type(value) in (int, float) for value in (rows[0] if rows else header)]
    for line in cells:
        padded = (
            c.rjust(w) if right else c.ljust(w) for c, w, right in zip(line, widths, is_number)
        )
        say("  ".join(padded).rstrip())
    say("")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else "-" if value is None else str(value)
