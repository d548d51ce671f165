"""Results on standard output, as tables or JSON; remarks on standard error."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

_CONTROLS_BUT_NEWLINE = r"[\x00-\x09\x0b-\x1f\x7f-\x9f]"


def print_json(result: object) -> None:
    import msgspec

    print(json.dumps(msgspec.to_builtins(result)))


def say(text: str, remark: bool = False) -> None:
    """Names of files may hold control characters or bytes that are no text."""
    stream = sys.stderr if remark else sys.stdout
    text = re.sub(_CONTROLS_BUT_NEWLINE, "?", text)
    printable = text.encode(stream.encoding, errors="replace").decode(stream.encoding)
    print(printable, file=stream)


def note_unreadable(reasons: dict[str, str]) -> None:
    for path, reason in reasons.items():
        say(f"Note: {path}: {reason}.", remark=True)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with numbers to the right."""
    rows = list(rows)
    lines = [list(header)]
    for row in rows:
        lines.append([_cell(value) for value in row])
    widths = [max(map(len, column)) for column in zip(*lines)]
    first_row = rows[0] if rows else header
    alignments = [">" if type(value) in (int, float) else "<" for value in first_row]
    for cells in lines:
        padded = [
            f"{cell:{alignment}{width}}"
            for cell, alignment, width in zip(cells, alignments, widths)
        ]
        say("  ".join(padded).rstrip())
    say("")


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    if isinstance(value, int):
        return f"{value:,}"
    if value is None:
        return "-"
    return str(value)
