"""The command line: a thin skin over the Python API."""

import errno
import logging
import os
import sys

import typer

from structdamage.cli import data, models, sharing
from structdamage.errors import UserError

app = typer.Typer(
    help="Merge public crack datasets into one, with provenance, licences, no copies and no leaks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(data.app)
app.add_typer(sharing.app)
app.add_typer(models.app)

_FIXES = {
    errno.ENOSPC: "Free some space and run the command again.",
    errno.EDQUOT: "Free some space and run the command again.",
    errno.EFBIG: "Use a disk that takes larger files.",
}


@app.callback()
def _before(context: typer.Context) -> None:
    # Three libraries each bring an OpenBLAS, whose idle threads spin while our workers need the cores.
    if context.invoked_subcommand not in ("train", "evaluate", "predict", "evolve"):
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    log = logging.getLogger("structdamage")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="structdamage")
    except UserError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Run the command again with fewer --workers.")
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        fix = _FIXES.get(error.errno or 0, "Check the path and its permissions.")
        _fail(f"{where}{error.strerror or error}. {fix}")


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
