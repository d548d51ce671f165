"""`make release`, from a loopback download host to the loopback Hub."""

import subprocess
import sys
from pathlib import Path

from helpers import box_mask, photo, tiles, write, zipped
from loopback_hub import Repo


def test_download_build_push_train_push(hub, tmp_path):
    masks = {
        name: data
        for n in range(10, 15)
        for name, data in ((f"image/{n}.jpg", photo(n)), (f"label/{n}.png", box_mask()))
    }
    archives = {
        "metu": {f"{'Positive' if n % 2 else 'Negative'}/{n}.jpg": photo(n) for n in range(6)},
        "cracksc": masks,
    }
    hub.repos["model", "host/files"] = Repo(
        False, [("1" * 40, "", {n: zipped(f) for n, f in archives.items()})]
    )
    for name in archives:
        entry = f'[[downloads]]\nurl = "{hub.url}/host/files/resolve/main/{name}"\nfile = "a.zip"'
        write(tmp_path / "raw" / name, {"source.toml": entry})
    write(tmp_path / "raw/private", tiles([21]))
    settings = {
        "ORG": "org",
        "TAG": "v1",
        "SOURCES": " ".join(archives),
        "TRAIN": "--no-pretrained --max-steps 1 --image-size 32 --batch-size 2",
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
    done = subprocess.run(command, cwd=tmp_path, env=hub.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    released = {key: repo for key, repo in hub.repos.items() if "v1" in repo.tags}
    models = [("model", f"org/structdamage-{name}") for name in ("surface", "damaged", "cracks")]
    assert list(released) == [("dataset", "org/structdamage"), *models]
    assert not any(b"| private |" in repo.files["README.md"] for repo in released.values())
