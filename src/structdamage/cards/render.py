"""Templates, in which users' text stays text."""

import re
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import yaml


class Markdown(str):
    """Text that is meant as Markdown."""


def escape_markdown(value: object) -> str:
    if isinstance(value, Markdown):
        return value
    if isinstance(value, int) and not isinstance(value, bool):
        return f"{value:,}"
    if isinstance(value, float) or value is None:
        return "-" if value is None else f"{value:.4f}"
    text = " ".join(str(value).split())
    # An underscore inside a word is no markup, and links would break if it were escaped.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|^[#+=-]", r"\\\g<0>", text)


def code(value: object) -> Markdown:
    return Markdown("`" + re.sub(r"[`|\s]+", " ", str(value)) + "`")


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
    return _environment(template.endswith(".html")).get_template(template).render(values)


def front_matter(metadata: dict[str, Any]) -> str:
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    return f"---\n{yaml.dump(metadata, Dumper=dumper, sort_keys=False, allow_unicode=True)}---\n\n"
