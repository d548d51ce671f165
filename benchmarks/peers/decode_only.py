"""Only the decoding that `dedup` needs, on all cores: decode_only.py FOLDER DEDUP_JSON.

Every distinct file once at a reduced size, and each that has a copy with other bytes in full.
"""

import hashlib
import json
import sys
from multiprocessing import Pool
from pathlib import Path

import simplejpeg


def decode(paths):
    """Files of one size, among which are all equal ones."""
    for data in {path.read_bytes() for path in paths}:
        simplejpeg.decode_jpeg(data, colorspace="GRAY", min_height=48, min_width=48, min_factor=8)


def decode_in_full(paths):
    distinct = {
        hashlib.sha256(data).digest(): data for data in map(Path.read_bytes, map(Path, paths))
    }
    for data in distinct.values() if len(distinct) > 1 else ():
        simplejpeg.decode_jpeg(data)


by_size = {}
for path in Path(sys.argv[1]).glob("*/**/*.[jJ][pP][gG]"):
    by_size.setdefault(path.stat().st_size, []).append(path)
with Pool() as pool:
    pool.map(decode, by_size.values())
    pool.map(decode_in_full, json.loads(Path(sys.argv[2]).read_bytes())["duplicates"])
