"""Push a dataset to the loopback Hub, and see what arrived."""

import hashlib
import io
import json
import subprocess
import sys

import pyarrow.parquet as pq
from helpers import cli, outside
from loopback_hub import NO_VIEWER

from structdamage import UserError

REPO = "org/structdamage"
FREE = {"source.toml": 'license = "CC-BY-4.0"'}


def push(hub, folder, *options, status=0):
    done = cli("push", folder, REPO, "--json", *options, env=hub.env)
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done.stderr if status else json.loads(done.stdout)


_SERVE_PUSHES = """
import json, sys, time, msgspec, structdamage
from structdamage.publish import sending
time.sleep = lambda _: None
for line in sys.stdin:
    arguments, sending.SHARDS_PER_COMMIT = json.loads(line)
    try:
        answer = msgspec.to_builtins(structdamage.push(**arguments))
    except structdamage.UserError as error:
        answer = str(error)
    print(json.dumps(answer), flush=True)
"""


class Pusher(subprocess.Popen):
    """Calls `structdamage.push`, which here retries without waiting, in one lasting process.

    The Hub's client reads its address on import, and importing takes longer than a push.
    """

    def __init__(self, hub):
        super().__init__(
            [sys.executable, "-c", _SERVE_PUSHES],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=hub.env,
        )

    def __call__(self, folder, repository=REPO, *, shards_per_commit=80, **options):
        arguments = {"folder": str(folder), "repository": repository, **options}
        print(json.dumps([arguments, shards_per_commit]), file=self.stdin, flush=True)
        answer = json.loads(self.stdout.readline())
        if isinstance(answer, str):
            raise UserError(answer)
        return answer

    def __exit__(self, *failure):
        self.kill()  # a forked worker may hold its input open
        super().__exit__(*failure)


def sent(hub, repository=REPO):
    return hub.repos["dataset", repository].files


def rows_in(files):
    """Each row by its id, with its `config`, having checked that the files agree with each other."""
    info = json.loads(files["structdamage.json"])
    assert {name for name in files if name.startswith("data/")} == {
        shard["path"] for shard in info["shards"]
    }
    rows = {}
    for shard in info["shards"]:
        data = files[shard["path"]]
        assert shard["path"].encode() in files["README.md"]
        assert shard["sha256"] in ("", hashlib.sha256(data).hexdigest())
        shard_rows = pq.read_table(io.BytesIO(data)).to_pylist()
        assert (len(shard_rows), len(data)) == (shard["rows"], shard["size"])
        for row in shard_rows:
            assert row["id"] not in rows
            assert row["license"] == shard["terms"]["license"]
            rows[row["id"]] = row | {"config": shard["config"], "shard": shard["path"]}
    manifest, fingerprints, links = (
        pq.read_table(io.BytesIO(files[f"{name}.parquet"])).to_pylist()
        for name in ("manifest", "fingerprints", "links")
    )
    assert {entry["id"]: entry["shard"] for entry in manifest if entry["shard"]} == {
        row_id: row["shard"] for row_id, row in rows.items()
    }
    assert sorted(entry["id"] for entry in manifest if not entry["shard"]) == sorted(
        copy for row in rows.values() for copy in row["duplicates"]
    )
    assert sorted(entry["id"] for entry in fingerprints) == sorted(rows)
    assert all({link["first_id"], link["second_id"]} <= rows.keys() for link in links)
    return rows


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
