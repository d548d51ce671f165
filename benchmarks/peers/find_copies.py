"""Run a peer with its defaults, and write its sets of copies: find_copies.py TOOL FOLDER OUT."""

import json
import os
import sys

tool, folder, out = sys.argv[1:]
if tool.startswith("imgdd"):
    import imgdd

    options = {"algo": "pHash"} if tool == "imgdd-phash" else {}
    sets = list(imgdd.dupes(folder, **options).values())
elif tool == "imagededup":
    from imagededup.methods import PHash

    found = PHash(verbose=False).find_duplicates(image_dir=folder, recursive=True)
    sets = [
        [os.path.join(folder, n) for n in (name, *near)] for name, near in found.items() if near
    ]
else:
    from cleanvision import Imagelab

    lab = Imagelab(data_path=folder, verbose=False)
    lab.find_issues({"exact_duplicates": {}, "near_duplicates": {}}, verbose=False)
    sets = lab.info["exact_duplicates"]["sets"] + lab.info["near_duplicates"]["sets"]
with open(out, "w") as file:
    json.dump(sets, file)
