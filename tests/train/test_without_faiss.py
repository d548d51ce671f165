"""On macOS, a process that has both faiss and torch aborts."""

import os
import subprocess
import sys

import pytest
from helpers import TINY_CLASSIFIER, write

from structdamage.fresh_process import in_fresh_process

# Python runs this as it starts, in every process.
WATCHER = """
import os, sys
from pathlib import Path

def watch(event, arguments):
    if event == "import" and arguments[0] in ("faiss", "torch"):
        loaded = {"faiss", "torch"} & {*sys.modules, arguments[0]}
        Path(os.environ["SEEN_IN"], "+".join(sorted(loaded))).touch()

sys.addaudithook(watch)
"""
SCRIPT = f"""
import sys
import torch
import structdamage

if __name__ == "__main__":
    structdamage.train_classifier(sys.argv[1], out="model", **{TINY_CLASSIFIER})
    print(structdamage.evaluate("model", sys.argv[1], split="all")["left_out"]["trained on"])
"""


def test_training_and_evaluating_keep_them_in_separate_processes(demo, tmp_path):
    write(tmp_path, {"site/sitecustomize.py": WATCHER, "script.py": SCRIPT})
    (tmp_path / "seen").mkdir()
    paths = os.pathsep.join([str(tmp_path / "site"), os.environ.get("PYTHONPATH", "")])
    env = os.environ | {"PYTHONPATH": paths, "SEEN_IN": str(tmp_path / "seen")}
    command = [sys.executable, "script.py", demo]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert done.stdout.split() == ["95"], done.stderr[-3000:]
    assert sorted(os.listdir(tmp_path / "seen")) == ["faiss", "torch"]


def test_a_failure_in_the_fresh_process_is_shown():
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        in_fresh_process(divmod, 1, 0)
