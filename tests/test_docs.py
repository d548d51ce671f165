"""The manual's examples run, its links resolve and its generated page is current."""

import re
import subprocess
import sys
from pathlib import Path

from helpers import box_mask, photo, tiles, voc, within, write, zipped
from loopback_hub import Repo

from structdamage.cards.catalogue_page import catalogue_page

ROOT = Path(__file__).parents[1]
# In an order in which each finds the folders that the earlier ones made
MANUAL = (
    "own-data building schema duplicates licences export publishing training evaluation"
    " prediction growth prelabelling"
    " review review-page corrections diff labelling-tools formats masks recipes"
)
PAGES = ["README.md", *(f"docs/{name}.md" for name in MANUAL.split())]
# One process for all, since importing torch takes longer than the examples.
RUNNER = """
import re, shlex, sys
from pathlib import Path
from structdamage.builders.declarations import declared
from structdamage.cli import app

QUICK = "--no-pretrained --max-steps 1 --image-size 32 --batch-size 2".split()
for page in sys.argv[1:]:
    for kind, text in re.findall(r"(?s)```(sh|python|toml)\\n(.*?)```", Path(page).read_text("utf-8")):
        if kind == "python":
            exec(text, {})
        elif kind == "toml":
            Path("frames/source.toml").write_text(text)
            assert declared(Path("frames")).terms.redistributable == ("license" in text or "permission" in text)
        for line in text.splitlines() if kind == "sh" else ():
            program, *words = shlex.split(line, comments=True)
            assert program == "structdamage", line
            status = app(words + QUICK * (words[0] == "train"), standalone_mode=False)
            assert not status or words[0] == "dedup", line
            print("RAN", line)
"""


def test_the_examples_run(hub, tmp_path):
    metu = {f"{('Negative', 'Positive')[n % 2]}/{n:05}.jpg": photo(n) for n in range(10)}
    hub.repos["model", "host/files"] = Repo(False, [("1" * 40, "", {"metu": zipped(metu)})])
    files = {
        "raw/metu/source.toml": f'[[downloads]]\nurl = "{hub.url}/host/files/resolve/main/metu"\nfile = "a.zip"'
    }
    files |= within(
        "raw/my-photos", tiles(range(20, 30)) | {"source.toml": 'license = "CC-BY-4.0"'}
    )
    for n in range(40, 44):
        files |= {f"raw/cracksc/image/{n}.jpg": photo(n), f"raw/cracksc/label/{n}.png": box_mask()}
    files |= {"photos/wall.jpg": photo(1), "frames/1.jpg": photo(2), "frames/2.jpg": photo(2)}
    files["raw/roads/source.toml"] = 'license = "CC-BY-4.0"'
    for n in range(50, 54):
        files |= {f"raw/roads/{n}.jpg": photo(n), f"raw/roads/{n}.xml": voc("D00")}
    command = [sys.executable, "-c", RUNNER, *(ROOT / page for page in PAGES)]
    done = subprocess.run(
        command, cwd=write(tmp_path, files), env=hub.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert done.stdout.count("RAN structdamage") > 20


def test_links_resolve():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            headings = re.findall(
                r"(?m)^#+ (.*)", (page.parent / file).read_text("utf-8", "replace")
            )
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings
            ]


def test_the_sources_page_is_current():
    assert (ROOT / "docs/sources.md").read_text("utf-8") == catalogue_page()
