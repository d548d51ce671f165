"""Push a dataset to the loopback Hub, and see what arrived."""

import io
import json

import pyarrow.parquet as pq
from helpers import cli, outside
from loopback_hub import NO_VIEWER

REPO = "org/structdamage"
FREE = {"source.toml": 'license = "CC-BY-4.0"'}


def push(hub, folder, *options, status=0):
    done = cli("push", folder, REPO, "--json", *options, env=hub.env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else json.loads(done.stdout)


def sent(hub):
    return hub.repos["dataset", REPO].files


def ids_on_hub(hub, revision=None):
    """By config, through `datasets` alone; streaming must agree."""
    code = f"""
result = {{}}
for name in datasets.get_dataset_config_names("{REPO}", revision={revision!r}):
    both = [datasets.load_dataset("{REPO}", name, streaming=s, revision={revision!r}) for s in (False, True)]
    whole, stream = ([row.get("id", "") for split in d.values() for row in split] for d in both)
    assert whole == stream
    result[name] = sorted(whole)
print(json.dumps(result))"""
    return outside(NO_VIEWER + code, hub.home.parent, hub.env)


def everything_in(files):
    """Names, bytes and decoded Parquet values."""
    pieces = [name.encode() + data for name, data in files.items()]
    for name, data in files.items():
        if name.endswith(".parquet"):
            pieces.append(repr(pq.read_table(io.BytesIO(data)).to_pylist()).encode())
    return b"".join(pieces)
