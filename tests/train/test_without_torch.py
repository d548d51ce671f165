"""What the base install can do with models, and what it says about the rest."""

import subprocess
import sys

import pytest

NO_TORCH = "import sys; sys.modules['torch'] = None\n"


def without_torch(code, *arguments):
    command = [sys.executable, "-c", NO_TORCH + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def cli_without_torch(*arguments):
    return without_torch("from structdamage.cli import main; main()", *arguments)


@pytest.mark.parametrize("command", ["", "train", "train classify", "train segment", "predict"])
def test_help_needs_no_torch(command):
    assert cli_without_torch(*command.split(), "--help").stdout.startswith("Usage:")


def test_pythons_help_needs_no_torch():
    assert without_torch("import structdamage; help(structdamage)").returncode == 0


def test_a_model_is_pushed_without_torch(classifier):
    done = cli_without_torch("push", classifier, "org/c", "--dry-run")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "name",
    [
        "train_model",
        "train_classifier",
        "train_segmenter",
        "study",
        "evaluate",
        "predict",
        "evolve",
    ],
)
def test_the_training_functions_name_the_extra(name):
    done = without_torch(f"from structdamage import {name}")
    assert 'UserError: This needs torch: run pip install ".[train]"' in done.stderr


def test_a_model_is_audited_without_torch(classifier):
    done = cli_without_torch("audit", classifier, "--csv")
    assert "synthetic-yolo" in done.stdout, done.stderr
