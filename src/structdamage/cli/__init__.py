"""The command line: a thin skin over the Python API."""

import errno
import gc
import logging
import os
import sys

import typer

from structdamage.cli import audit, data, diff, models, review, sharing
from structdamage.errors import UserError

app = typer.Typer(
    help="Merge public crack datasets into one, with provenance, licences, no copies and no leaks.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(data.app)
app.add_typer(audit.app)
app.add_typer(review.app)
app.add_typer(diff.app)
app.add_typer(sharing.app)
app.add_typer(models.app)

_TORCH_COMMANDS = ("train", "evaluate", "predict", "evolve", "review")
_FIX_FOR_ERRNO = {
    errno.ENOSPC: "Free some space and run the command again.",
    errno.EDQUOT: "Free some space and run the command again.",
    errno.EFBIG: "Use a disk that takes larger files.",
}


@app.callback()
def _before_any_command(context: typer.Context) -> None:
    # Three libraries each bring an OpenBLAS, whose idle threads spin while our workers need the cores.
    if context.invoked_subcommand not in _TORCH_COMMANDS:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def main() -> None:
    _log_to_standard_error()
    try:
        app(prog_name="structdamage")
    except UserError as error:
        _fail(str(error))
    except MemoryError:
        _fail("Out of memory. Run the command again with fewer --workers.")
    except OSError as error:
        _fail(_explain(error))
    finally:
        gc.freeze()  # or leaving would look through every object of torch or pyarrow once more


def _log_to_standard_error() -> None:
    log = logging.getLogger("structdamage")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False


def _explain(error: OSError) -> str:
    where = f"{error.filename}: " if error.filename else ""
    fix = _FIX_FOR_ERRNO.get(error.errno or 0, "Check the path and its permissions.")
    return f"{where}{error.strerror or error}. {fix}"


def _fail(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
