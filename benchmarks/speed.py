"""Cold `build` and `dedup` of raw folders, beside their peers."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import PEERS, STRUCTDAMAGE, compare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("job", choices=["build", "dedup"])
parser.add_argument("raw", nargs="+", type=lambda path: Path(path).absolute())
parser.add_argument("--runs", type=int, default=5)
parser.add_argument("--peers", default=sys.executable, help="a Python that has the peers")
parser.add_argument("--untraced", action="store_true", help="leave out the run with tracing")
args = parser.parse_args()
scratch = tempfile.TemporaryDirectory()

for raw in args.raw:
    if args.job == "build":
        commands = {
            "structdamage build": [*STRUCTDAMAGE, "build", "--raw", raw],
            "  --no-trace": [*STRUCTDAMAGE, "build", "--raw", raw, "--no-trace"],
            "imagefolder + imagehash": [args.peers, PEERS / "build_recipe.py", raw],
        }
    else:
        commands = {
            "structdamage dedup": [*STRUCTDAMAGE, "dedup", raw, "--json"],
            "  --no-trace": [*STRUCTDAMAGE, "dedup", raw, "--json", "--no-trace"],
        }
        found = Path(scratch.name, "found.json")
        found.write_bytes(subprocess.run(commands["  --no-trace"], capture_output=True).stdout)
        commands["its decoding alone"] = [sys.executable, PEERS / "decode_only.py", raw, found]
    if args.untraced:
        del commands[f"structdamage {args.job}"]
    compare(f"{args.job} {raw.name}", commands, args.runs)
