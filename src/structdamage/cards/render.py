"""Templates, in which users' text stays text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml

_MARKUP = re.compile(
    r"""
    [\\`*\[\]<>|&~$]  # markup wherever it stands
    # An underscore inside a word is no markup, and links would break if it were escaped.
    | (?<![^\W_])_    # one that follows no letter or digit
    | _(?![^\W_])     # one that precedes none
    | ^[#+=-]         # the start of a heading or a list
    """,
    re.VERBOSE,
)


class Markdown(str):
    """Text that is meant as Markdown."""


def escape_markdown(value: object) -> str:
    """Any value as one line that shows as it is. Markdown templates pass every value through it."""
    if isinstance(value, Markdown):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, float):
        return f"{value:.4f}"
    if value is None:
        return "-"
    on_one_line = " ".join(str(value).split())
    return _MARKUP.sub(r"\\\g<0>", on_one_line)


def code(value: object) -> Markdown:
    """A code span. Nothing can be escaped in one, so what would end it or its table cell is dropped."""
    text = re.sub(r"[`|\s]+", " ", str(value))
    return Markdown(f"`{text}`")


@cache
def _environment(is_html: bool) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=is_html,
        finalize=None if is_html else escape_markdown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "code": code,
        "raw": Markdown,
        "yes_no": lambda value: "yes" if value else "no",
    }
    return environment


def render(template: str, **values: Any) -> str:
    environment = _environment(is_html=template.endswith(".html"))
    return environment.get_template(template).render(values)


def front_matter(metadata: dict[str, Any]) -> str:
    """The YAML block at the top of a Hub card."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)  # the fast one needs libyaml
    text = yaml.dump(metadata, Dumper=dumper, sort_keys=False, allow_unicode=True)
    return f"---\n{text}---\n\n"
