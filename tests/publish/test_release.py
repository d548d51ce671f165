"""`make release`, from a loopback download host to the loopback Hub."""

import subprocess
import sys
from pathlib import Path

from helpers import box_mask, photo, tiles, write, zipped
from loopback_hub import Repo

METU = {f"{'Positive' if n % 2 else 'Negative'}/{n}.jpg": photo(n) for n in range(6)}


def release(hub, folder, archives):
    """A source whose archive is None is one that its host has lost."""
    served = {name: zipped(files) for name, files in archives.items() if files}
    hub.repos["model", "host/files"] = Repo(False, [("1" * 40, "", served)])
    for name in archives:
        entry = f'[[downloads]]\nurl = "{hub.url}/host/files/resolve/main/{name}"\nfile = "a.zip"'
        write(folder / "raw" / name, {"source.toml": entry})
    settings = {
        "ORG": "org",
        "TAG": "v1",
        "SOURCES": " ".join(archives),
        "TRAIN": "--no-pretrained --max-steps 1 --image-size 32 --batch-size 2",
        "BIN": str(Path(sys.executable).parent),
        "STRUCTDAMAGE": f"{sys.executable} -m structdamage",
        "RELEASE_SETUP": "",
    }
    command = [
        "make",
        "-f",
        Path(__file__).parents[2] / "Makefile",
        "release",
        *map("=".join, settings.items()),
    ]
    return subprocess.run(command, cwd=folder, env=hub.env, capture_output=True, text=True)


def tagged(hub):
    return {key: repo for key, repo in hub.repos.items() if "v1" in repo.tags}


def test_download_build_push_train_push(hub, tmp_path):
    masks = {
        name: data
        for n in range(10, 15)
        for name, data in ((f"image/{n}.jpg", photo(n)), (f"label/{n}.png", box_mask()))
    }
    write(tmp_path / "raw/private", tiles([21]))
    done = release(hub, tmp_path, {"metu": METU, "cracksc": masks})
    assert done.returncode == 0, done.stderr[-3000:]
    released = tagged(hub)
    models = [("model", f"org/structdamage-{name}") for name in ("surface", "damaged", "cracks")]
    assert list(released) == [("dataset", "org/structdamage"), *models]
    assert not any(b"| private |" in repo.files["README.md"] for repo in released.values())


def test_it_goes_on_without_a_withheld_source_and_without_baselines_that_lack_rows(hub, tmp_path):
    done = release(hub, tmp_path, {"metu": METU, "deepcrack": None})
    assert done.returncode == 0, done.stderr[-3000:]
    assert list(tagged(hub)) == [
        ("dataset", "org/structdamage"),
        ("model", "org/structdamage-damaged"),
    ]
    assert "going on without deepcrack" in done.stderr
    assert "training rows are concrete" in done.stderr
    assert "\nSkipped the baseline structdamage-surface." in done.stdout


def test_nothing_is_published_while_a_source_that_may_be_shared_is_missing(hub, tmp_path):
    done = release(hub, tmp_path, {"metu": METU, "cracksc": None})
    assert done.returncode != 0
    assert not tagged(hub)
    assert (
        'would lack cracksc. Run it again, or go on without: make release SOURCES="metu"'
        in done.stderr
    )
