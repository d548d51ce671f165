"""Arguments that several commands share."""

from typing import Annotated, Literal

from typer import Argument, Option

AsJson = Annotated[bool, Option("--json", help="Print one JSON document.")]
Trace = Annotated[bool, Option(help="Search for crops, tiles, overlaps and augmented versions.")]
WorkerCount = Annotated[int | None, Option(help="Processes to use. [default: all cores]")]
DatasetName = Annotated[
    str, Argument(metavar="DATASET", help="A built folder, or ORG/NAME on the Hub.")
]
Configs = Annotated[list[str] | None, Option(metavar="NAME", help="A config; may be repeated.")]
Remove = Annotated[list[str] | None, Option(metavar="NAME", help="Confirm dropping this source.")]
Use = Annotated[
    Literal["commercial", "redistribute"] | None, Option(help="The use that rows must allow.")
]
