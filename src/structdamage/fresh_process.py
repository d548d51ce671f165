"""Call a function in a new interpreter, for libraries that cannot share a process.

On macOS, faiss and torch each bring an OpenMP, and the second one to start aborts the process.
A worker of `multiprocessing` is no way out: a forked one inherits torch, and a spawned one imports
the user's main module, which may import torch too.
"""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")
_PROGRAM = f"import sys, {__name__} as module; module._answer(sys.argv[1])"


def in_fresh_process(function: Callable[P, R], *arguments: P.args, **keywords: P.kwargs) -> R:
    """It imports only the modules of the function and of its arguments, which must be picklable."""
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "call").open("wb") as file:
            pickle.dump((function, arguments, keywords), file, pickle.HIGHEST_PROTOCOL)
        # It finds modules where we do, and with -P nowhere else.
        env = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
        command = [sys.executable, "-P", "-c", _PROGRAM, folder]
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise RuntimeError(
                f"{function.__name__} ended with status {done.returncode}:\n"
                + done.stderr.decode(errors="replace")
            )
        return pickle.loads(Path(folder, "result").read_bytes())


def _answer(folder: str) -> None:
    with Path(folder, "call").open("rb") as file:
        function, arguments, keywords = pickle.load(file)
    Path(folder, "result").write_bytes(pickle.dumps(function(*arguments, **keywords)))
